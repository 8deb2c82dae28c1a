"""The lifecycle. No other change of status exists, and a closed task never reopens."""

from verdictd.protocol import events as ev
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.task import Status, Task

NEXT_STATUS: dict[Status, dict[type[ev.Event], Status]] = {
    Status.DRAFT: {ev.Delegated: Status.DELEGATED, ev.Dropped: Status.DROPPED},
    Status.DELEGATED: {ev.ReportSubmitted: Status.REPORTED, ev.Failed: Status.FAILED},
    Status.REPORTED: {ev.Accepted: Status.ACCEPTED, ev.ReworkRequested: Status.REWORK, ev.Failed: Status.FAILED},
    Status.REWORK: {ev.Delegated: Status.DELEGATED, ev.Failed: Status.FAILED},
    Status.ACCEPTED: {},
    Status.FAILED: {},
    Status.DROPPED: {},
}

STATUS_EVENTS = frozenset(event for row in NEXT_STATUS.values() for event in row)

_CLOSED = "A closed task never reopens: draft a new one and link it with `continues`."
_NEXT_STEP = {
    Status.DRAFT: "Take it with delegate or claim_task, or close it with drop_task.",
    Status.DELEGATED: "Its holder calls submit_report, or mark_failed to give up.",
    Status.REPORTED: "Call wait_for_task for the verdict.",
    Status.REWORK: "Take it again with delegate, fix the findings and report, or give up with mark_failed.",
}


def wrong_status(task: Task, action: str) -> Refused:
    step = _NEXT_STEP.get(task.status, _CLOSED)
    if task.successor:
        step = f"{task.successor} continues it."
    elif task.awaits_answer:
        step = "It stopped to ask the person, who answers with resolve_task. An agent stops here and tells them."
    return Refused("bad_transition", f"{task.id} is {task.status}, so it cannot be {action}. {step}")


def require_transition(task: Task, event: type[ev.Event], action: str) -> None:
    if event not in NEXT_STATUS[task.status]:
        raise wrong_status(task, action)
