from datetime import datetime

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_reader
from verdictd.daemon.cli.wording import age, short_name, state
from verdictd.daemon.wording.events import Json, Span

_SNIPPETS = {
    "task_snippet": "criteria",
    "report_snippet": "report",
    "reason_snippet": "reason",
    "findings_snippet": "findings",
    "body_snippet": "text",
    "description": "what",
    "lesson": "lesson",
}
_DATE = click.DateTime(["%Y-%m-%d"])


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option("--since", type=_DATE, metavar="YYYY-MM-DD", help="Nothing older than this day (UTC).")
@click.option("--until", type=_DATE, metavar="YYYY-MM-DD", help="Nothing newer than this day (UTC).")
@click.option("-n", "--limit", type=click.IntRange(1, 50), default=8, metavar="N", help="Of each kind. Default: 8.")
@as_reader
def command(
    cli: CliSession, words: tuple[str, ...], since: datetime | None, until: datetime | None, limit: int
) -> None:
    """Search tasks, reports, findings, documents and incidents.

    It looks in every project, this folder's first, unless --project names one.

    \b
      verdictd search expired token
    """
    days = {name: day.date().isoformat() for name, day in (("since", since), ("until", until)) if day}
    project = cli.project if cli.is_project_named else None
    found = cli.call("search_precedents", query=" ".join(words), limit=limit, project=project, **days)
    if cli.gave_json(found):
        return
    hits = [
        *((short_name(each["task_id"], cli.project), state(each), each) for each in found["tasks"]),
        *((f"{each['kind']} {each['id']}", Span(each["project"], "faint"), each) for each in found["artifacts"]),
        *((f"incident {each['id']}", Span(each["project"] or "", "faint"), each) for each in found["incidents"]),
    ]
    if not hits:
        say("Nothing was found.")
    for number, (name, remark, hit) in enumerate(hits):
        when = Span(f"  {age(hit.get('updated_at') or hit['at'])} ago", "faint")
        say("\n" * bool(number), Span(name, "command"), "  ", remark, when)
        _print_hit(hit)


def _print_hit(hit: Json) -> None:
    if title := hit.get("title"):
        screen.prose(screen.one_line(title), "strong")
    texts = {label: screen.one_line(hit.get(field) or "") for field, label in _SNIPPETS.items()}
    screen.fields([(label, text) for label, text in texts.items() if "[" in text or not title])
