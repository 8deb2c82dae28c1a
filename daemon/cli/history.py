"""A task's criteria, events, checks and verdicts, for reading."""

from collections.abc import Iterator

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import Cell
from verdictd.daemon.cli.wording import clock
from verdictd.daemon.wording.events import Json, Span, describe, duration, is_routine, ruling_of

_OUTPUT_LINES_SHOWN = 12


def print_criteria(task: Json, lines_max: int | None = None) -> None:
    screen.prose(task["task_text"], lines_max=lines_max)
    for check in task["checks"]:
        screen.prose(check, lead=Span("$ ", "faint"))


def print_timeline(events: list[Json]) -> None:
    rows: list[list[Cell]] = []
    for event in events:
        if not is_routine(event):
            what, detail = describe(event)
            rows.append(
                [Span(clock(event["at"], seconds=True), "faint"), what, Span(event["actor_name"][:20], "faint"), detail]
            )
    screen.table([">", "", "", ""], rows, indent=2)


def print_verdict(verdict: Json, lines_max: int | None = None) -> None:
    screen.heading("Verdict", f"round {verdict['round']}, by {verdict['reviewer']}")
    _print_opinion(ruling_of(verdict), verdict, lines_max)
    if len(panel := verdict.get("opinions", [])) > 1:
        for opinion in _kept(panel):
            screen.heading("Opinion", opinion["reviewer"])
            if own := opinion.get("verdict"):
                _print_opinion(Span(own["verdict"]), own, lines_max)
            else:
                screen.prose(opinion.get("problem", "It gave no verdict."), "warning")


def _print_opinion(ruling: Span, verdict: Json, lines_max: int | None) -> None:
    architecture = verdict.get("architecture", "none")
    rows: list[tuple[str, Cell | None]] = [
        ("verdict", ruling),
        ("evidence", verdict["evidence"]),
        ("architecture", None if architecture == "none" or architecture.startswith("unavailable") else architecture),
        *(("finding", finding) for finding in verdict.get("findings", [])),
    ]
    screen.fields(rows, lines_max=lines_max)


def print_gate(gate: Json, *, in_full: bool) -> None:
    screen.heading("Checks", "" if gate.get("runs") else "none ran")
    for run in _kept(gate.get("runs", [])):
        is_green = run["exit_code"] == 0
        ending = "timed out" if run["exit_code"] is None else "" if is_green else f"exit {run['exit_code']}"
        about = ", ".join(filter(None, [run["source"], ending, duration(run["seconds"]), run.get("remark")]))
        screen.prose(f"{run['command']}  ({about})", lead=Span("✓ ", "good") if is_green else Span("✗ ", "bad"))
        if (output := run.get("output", "").strip()) and (in_full or not is_green):
            shown = output if in_full else "\n".join(output.split("\n")[-_OUTPUT_LINES_SHOWN:])
            screen.prose(shown, "faint", indent=6)
    for flag in _kept(gate.get("flags", [])):
        screen.prose(flag["text"], lead=Span(f"{flag['id']} ", "warning"))
    for remark in gate.get("remarks", []):
        screen.prose(remark, "faint")


def _kept(items: list[Json | str]) -> Iterator[Json]:
    """A list that was cut to fit a reply ends in a line that says so, which is printed in its turn."""
    for item in items:
        if isinstance(item, str):
            screen.prose(item, "warning")
        else:
            yield item
