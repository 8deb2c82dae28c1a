import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import Cell, say
from verdictd.daemon.cli.session import CliSession, all_option, as_reader
from verdictd.daemon.cli.wording import counted, spent
from verdictd.daemon.wording.events import Json, Span, duration

_HEADERS = ("EXECUTOR", ">ACCEPTED", ">FIRST PASS", ">RETURNS", ">FAILED", ">UNREVIEWED", ">TO VERDICT")


@click.command("stats")
@click.option(
    "--days", type=click.IntRange(1, 36_500), default=30, metavar="N", help="Look back this far. Default: 30."
)
@all_option
@as_reader
def command(cli: CliSession, days: int, everywhere: bool) -> None:
    """Show how each executor's work fared, and what it cost.

    Only verified work counts as accepted. FIRST PASS is the share of accepted and failed tasks that were accepted
    without a return. TO VERDICT is the mean time from a report to its verdict.

    \b
      verdictd stats
      verdictd stats --all --days 365 --json
    """
    project = None if everywhere else cli.project
    stats = cli.call("task_stats", project=project, days=days) | cli.call("usage_stats", project=project, days=days)
    if cli.gave_json(stats):
        return
    say(Span(project or "All projects", "strong"), Span(f"  tasks closed in the last {counted(days, 'day')}", "faint"))
    if executors := stats["executors"]:
        rows = [_row(each["executor"], each) for each in executors]
        total = [_row(Span("all", "strong"), stats["total"])] if len(rows) > 1 else []
        say()
        screen.table(_HEADERS, rows + total, flexible=0, indent=2)
    else:
        screen.prose("There are none.")
    if usage := stats["usage"]:
        screen.heading("Spent", "as logged in those days, also on open tasks")
        roles = usage["by_role"]
        screen.fields(
            [
                ("in all", spent(usage)),
                ("executors", f"{roles['executor']:,} tokens"),
                ("reviews", f"{roles['acceptance']:,} tokens"),
            ]
        )


def _row(name: Cell, sums: Json) -> list[Cell]:
    rate, verdict_s = sums["first_pass_rate"], sums["mean_verdict_s"]
    return [
        name,
        f"{sums['accepted']:,}",
        "–" if rate is None else f"{rate:.0%}",
        *(f"{sums[name]:,}" for name in ("returns", "failed", "unreviewed")),
        "–" if verdict_s is None else duration(verdict_s),
    ]
