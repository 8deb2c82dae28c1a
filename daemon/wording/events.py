"""Events in a person's words. An event here is the JSON that the tools give."""

from typing import Any, NamedTuple

Json = dict[str, Any]
_UNITS = ((86_400, "d"), (3600, "h"), (60, "m"), (1, "s"))
_DETAIL_CHARS_MAX = 200

_RULINGS = {"accept": "good", "rework": "bad", "failed": "bad"}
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
    "AdrEnacted": ("ADR in force", "", "artifact_id"),
    "DispatchResumed": ("resumed", "", ""),
    "TokenCreated": ("token created", "", "label"),
}


class Span(NamedTuple):
    text: str
    style: str = ""


def is_routine(event: Json) -> bool:
    """Say whether it is bookkeeping that comes with other events, and would bury them."""
    is_note = event["type"] == "ArtifactRecorded" and event["payload"]["title"].startswith("acceptance:")
    return is_note or event["type"] in ("LeaseRenewed", "UsageRecorded")


def describe(event: Json) -> tuple[Span, str]:
    """Say what happened, with as much of the detail as belongs on one line."""
    what, detail = _describe(event)
    return what, detail if len(detail) <= _DETAIL_CHARS_MAX else f"{detail[:_DETAIL_CHARS_MAX]}…"


def _describe(event: Json) -> tuple[Span, str]:
    kind, payload = event["type"], event["payload"]
    match kind:
        case "Accepted" if event["via"] == "import":
            return Span("not reviewed", "warning"), "closed in another tracker"
        case "Accepted" if payload["outcome"] == "done-by-user":
            return Span("not reviewed", "warning"), "done and closed by the person"
        case "Accepted":
            return Span("accepted", "good"), payload.get("comment") or payload.get("evidence") or ""
        case "VerdictRecorded":
            return Span("verdict"), f"{ruling_of(payload).text}, by {payload['reviewer']}"
        case "Delegated" | "LeaseGranted":
            return Span("taken", "busy"), f"executor: {payload['executor']}"
        case "ExecutorRan":
            ending, problem = payload["ending"].replace("_", " "), payload.get("problem", "")
            what = Span("finished" if ending == "answered" else ending, "warning" if problem else "faint")
            return what, problem or duration(60 * payload["spent"].get("minutes", 0))
        case "LandingChanged":
            return Span("landing", "warning"), f"{payload['landing'].replace('_', ' ')} {payload.get('follow_up', '')}"
        case "TaskAmended":
            return Span("amended"), ", ".join(name for name in payload if name not in ("base_commit", "pin"))
        case "TaskLinked" | "TaskUnlinked":
            return Span(kind.removeprefix("Task").lower()), f"{payload['kind']} {payload['to_task_id']}"
        case "PassphraseSet" if payload.get("is_reset"):
            return Span("reset", "asking"), "the passphrase, while the daemon was stopped"
        case "DispatchPaused":
            return Span("paused", "warning"), payload["pause"].get("detail", "")
        case "TaskContinued":
            return Span("continued"), f"by {payload['by_task_id']}"
        case "WaitChanged":
            return Span("unblocked" if payload["state"] == "clear" else payload["state"]), payload["on_task_id"]
    spelled = "".join(f" {char.lower()}" if char.isupper() else char for char in kind).strip()
    words, style, field = _EVENTS.get(kind, (spelled, "faint", ""))
    return Span(words, style), str(payload.get(field) or "")


def ruling_of(verdict: Json) -> Span:
    if verdict.get("held_for"):
        return Span(f"{verdict.get('reviewer_said', verdict['verdict'])}, held until the person decides", "warning")
    if verdict["reviewer"].startswith("nobody:"):
        return Span("none", "warning")
    return Span(verdict["verdict"], _RULINGS[verdict["verdict"]])


def duration(seconds: float) -> str:
    return next((f"{seconds // size:.0f}{unit}" for size, unit in _UNITS if seconds >= size), f"{seconds:.1f}s")
