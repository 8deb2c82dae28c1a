"""A task's criteria, events, checks and verdicts, for reading."""

from collections.abc import Iterator

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import Cell, Span
from verdictd.daemon.cli.wording import Json, clock, duration

_RULINGS = {"accept": "good", "rework": "bad", "failed": "bad"}
_OUTPUT_LINES_SHOWN = 12
# What happened, its style, and the payload's field that says more.
_EVENTS = {
    "TaskDrafted": ("drafted", "", "title"),
    "LeaseExpired": ("lease expired", "warning", ""),
    "LeaseReleased": ("released", "", "note"),
    "ReportSubmitted": ("reported", "warning", "report"),
    "LateReportRefused": ("late report", "warning", ""),
    "ReviewRequested": ("review asked", "faint", ""),
    "ReviewStarted": ("review started", "faint", ""),
    "ReviewMissed": ("no verdict", "warning", "problem"),
    "PersonNeeded": ("needs you", "asking", "detail"),
    "PersonAnswered": ("answered", "", "action"),
    "ReworkRequested": ("returned", "bad", "reason"),
    "Failed": ("failed", "bad", "reason"),
    "Dropped": ("dropped", "faint", "reason"),
    "ArtifactRecorded": ("recorded", "faint", "title"),
    "ProjectRegistered": ("registered", "", "root_path"),
    "IncidentRecorded": ("incident", "warning", "description"),
    "Released": ("shipped", "", "ref"),
    "DispatchRequested": ("run asked", "", "executor"),
    "Landed": ("landed", "good", "branch"),
    "DispatchPaused": ("paused", "warning", ""),
    "DispatchResumed": ("resumed", "", ""),
    "TokenCreated": ("token created", "", "label"),
}


def is_routine(event: Json) -> bool:
    """Bookkeeping that comes with other events, and would bury them."""
    is_note = event["type"] == "ArtifactRecorded" and event["payload"]["title"].startswith("acceptance:")
    return is_note or event["type"] in ("LeaseRenewed", "UsageRecorded")


def describe(event: Json) -> tuple[Span, str]:
    """What happened, and the detail."""
    kind, payload = event["type"], event["payload"]
    match kind:
        case "Accepted" if event["via"] == "import":
            return Span("not reviewed", "warning"), "closed in another tracker"
        case "Accepted" if payload["outcome"] == "done-by-user":
            return Span("not reviewed", "warning"), "done and closed by the person"
        case "Accepted":
            return Span("accepted", "good"), payload.get("comment") or payload.get("evidence") or ""
        case "VerdictRecorded":
            return Span("verdict"), f"{_ruling(payload).text}, by {payload['reviewer']}"
        case "Delegated" | "LeaseGranted":
            return Span("taken", "busy"), f"executor: {payload['executor']}"
        case "ExecutorRan":
            ending, problem = payload["ending"].replace("_", " "), payload.get("problem", "")
            return Span(
                "finished" if ending == "answered" else ending, "warning" if problem else "faint"
            ), problem or duration(60 * payload["spent"].get("minutes", 0))
        case "LandingChanged":
            return Span("landing", "warning"), f"{payload['landing'].replace('_', ' ')} {payload.get('follow_up', '')}"
        case "TaskAmended":
            return Span("amended"), ", ".join(name for name in payload if name not in ("base_commit", "pin"))
        case "TaskLinked" | "TaskUnlinked":
            return Span(kind.removeprefix("Task").lower()), f"{payload['kind']} {payload['to_task_id']}"
        case "PassphraseSet" if payload.get("is_reset"):
            return Span("reset", "asking"), "the passphrase, while the daemon was stopped"
        case "TaskContinued":
            return Span("continued"), f"by {payload['by_task_id']}"
        case "WaitChanged":
            return Span("unblocked" if payload["state"] == "clear" else payload["state"]), payload["on_task_id"]
    spelled = "".join(f" {char.lower()}" if char.isupper() else char for char in kind).strip()
    words, style, field = _EVENTS.get(kind, (spelled, "faint", ""))
    return Span(words, style), str(payload.get(field) or "")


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


def _ruling(verdict: Json) -> Span:
    if verdict.get("held_for"):
        return Span(f"{verdict['verdict']}, held until the person decides", "warning")
    if verdict["reviewer"].startswith("nobody:"):
        return Span("none", "warning")
    return Span(verdict["verdict"], _RULINGS[verdict["verdict"]])


def print_verdict(verdict: Json, lines_max: int | None = None) -> None:
    screen.heading("Verdict", f"round {verdict['round']}, by {verdict['reviewer']}")
    _print_opinion(_ruling(verdict), verdict, lines_max)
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
