"""The lifecycle. No other change of status exists, and a closed task never reopens."""

from verdictd.protocol import events as ev
from verdictd.protocol.refusals import GIVE_UP, TAKE_IT, WAIT_FOR_VERDICT, Refused, Step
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

_NEXT_STEPS = {
    Status.DRAFT: (TAKE_IT, Step("close it", "drop_task")),
    Status.DELEGATED: (Step("hand in its work", "submit_report"), GIVE_UP),
    Status.REPORTED: (WAIT_FOR_VERDICT,),
    Status.REWORK: (Step("take it again and fix the findings", "delegate"), GIVE_UP),
}


def wrong_status(task: Task, action: str) -> Refused:
    problem = f"{task.id} is {task.status}, so it cannot be {action}."
    if task.links.successor:
        return Refused("bad_transition", f"{problem} {task.links.successor} continues it.")
    if task.awaits_answer:
        return Refused("bad_transition", f"{problem} It stopped for the person.", Step("answer it", "resolve_task"))
    if task.is_closed:
        return Refused("bad_transition", f"{problem} It never reopens.", Step("write a new task", "draft_task"))
    return Refused("bad_transition", problem, *_NEXT_STEPS[task.status])


def require_transition(task: Task, event: type[ev.Event], action: str) -> None:
    if event not in NEXT_STATUS[task.status]:
        raise wrong_status(task, action)
