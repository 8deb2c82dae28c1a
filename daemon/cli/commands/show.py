from collections.abc import Iterator

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.history import print_criteria, print_gate, print_timeline, print_verdict
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_reader, task_argument
from verdictd.daemon.cli.wording import counted, short_name, spent, state_in_full
from verdictd.daemon.wording.events import Json, Span

_LINES_SHOWN_MAX = 20
_LINKED_FROM = {"blocks": "blocked by", "continues": "continued by", "relates": "relates", "discovered_from": "led to"}
_DIFF_STYLES = (
    ("diff ", "strong"),
    ("+++ ", "faint"),
    ("--- ", "faint"),
    ("+", "good"),
    ("-", "bad"),
    ("@@", "command"),
)


@click.command("show")
@task_argument
@click.option("-d", "--diff", "with_diff", is_flag=True, help="Add the diff of the reported work.")
@click.option("--full", is_flag=True, help="Whole texts, every verdict, and the output of green checks.")
@as_reader
def command(cli: CliSession, task: str, with_diff: bool, full: bool) -> None:
    """Show a task: criteria, report, checks, verdict and timeline.

    TASK is an id, or a slug that stands for only one task.

    \b
      verdictd show fix-login
      verdictd show fix-login --diff
    """
    task_id = cli.find(task)
    answer = cli.task_in_full(task_id)
    answer.pop("truncated", None)
    answer["events"] = events = [_whole(cli, event) for event in cli.items("list_events", task_id=task_id)]
    if with_diff:
        pages = list(_diff_pages(cli, task_id))
        answer["diff"] = {name: pages[0][name] for name in ("base", "commit", "files", "file_count", "is_cut")}
        answer["diff"]["text"] = "".join(page["diff"] for page in pages)
    if cli.gave_json(answer):
        return
    view, lines_max = answer["task"], None if full or not screen.is_terminal() else _LINES_SHOWN_MAX
    _print_head(cli, answer)
    screen.heading("Criteria", f"version {view['criteria_version']}" * (view["criteria_version"] > 1))
    print_criteria(view, lines_max)
    if view["report_text"]:
        screen.heading("Report", "the author's own words")
        screen.prose(view["report_text"], lines_max=lines_max)
    _print_reviews(events, lines_max, in_full=full)
    screen.heading("Timeline")
    print_timeline(events)
    if with_diff:
        _print_diff(answer["diff"])
    if view["needs_user"]:
        screen.heading("Needs you")
        screen.prose(view["inbox"]["detail"], lines_max=lines_max)
    cli.advise(view)


def _whole(cli: CliSession, event: Json) -> Json:
    """An event that is asked for alone is cut far less than one in a page."""
    if event["type"] not in ("VerdictRecorded", "PersonNeeded"):
        return event
    return next(cli.items("list_events", 1, task_id=event["task_id"], cursor=str(event["seq"] - 1)))


def _diff_pages(cli: CliSession, task_id: str) -> Iterator[Json]:
    offset: int | None = 0
    while offset is not None:
        yield (page := cli.call("task_diff", task_id=task_id, offset=offset))
        offset = page.get("next_offset")


def _print_head(cli: CliSession, answer: Json) -> None:
    task, links = answer["task"], answer["links"]
    screen.prose(screen.one_line(task["title"]), "strong", indent=0)
    offered = "offered to agents" if task["ai_eligible"] else "not offered to agents"
    screen.fields(
        [
            ("state", state_in_full(task)),
            ("id", task["task_id"]),
            ("written", f"by {task['created_by_name']}, priority {task['priority']}, {offered}"),
            ("executor", task["executor"]),
            ("shipped", task.get("shipped") and (task["shipped"].get("ref") or "yes")),
            ("comment", task.get("closing_comment")),
            ("spent", answer.get("usage") and spent(answer["usage"])),
            ("returns", str(task["returns"] or "")),
            *((link["kind"].replace("_", " "), short_name(link["to_task"], cli.project)) for link in links["outgoing"]),
            *((_LINKED_FROM[link["kind"]], short_name(link["from_task"], cli.project)) for link in links["incoming"]),
            ("more links", links.get("truncated", "").partition(" ")[0] or None),
        ]
    )


def _print_reviews(events: list[Json], lines_max: int | None, *, in_full: bool) -> None:
    """Checks and verdicts are shown as current only if nothing has been reported or amended since."""
    current = max(
        (event["seq"] for event in events if event["type"] in ("ReportSubmitted", "ReviewRequested")), default=0
    )
    for event in events:
        if event["seq"] > current or in_full:
            if "gate" in event["payload"]:
                print_gate(event["payload"]["gate"], in_full=in_full)
            if event["type"] == "VerdictRecorded":
                print_verdict(event["payload"], lines_max)


def _print_diff(diff: Json) -> None:
    screen.heading("Diff", f"{counted(diff['file_count'], 'file')}, against {diff['base'][:12]}")
    for line in diff["text"].removesuffix("\n").split("\n"):
        say(Span(line, next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")))
    if diff["is_cut"]:
        say(Span("The diff is too long to show whole, and was cut here.", "warning"))
