"""Whether a history that comes from outside could have happened here."""

from collections.abc import Callable

from verdictd.protocol import events as ev
from verdictd.protocol.ids import check_name
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.tasks.task import CLOSED, Status, Task
from verdictd.protocol.tasks.transitions import NEXT_STATUS, STATUS_EVENTS

_POSSIBLE_IN: dict[type[ev.Event], set[Status]] = {
    **{event: {status for status, row in NEXT_STATUS.items() if event in row} for event in STATUS_EVENTS},
    ev.TaskDrafted: {Status.DRAFT, Status.REWORK},
    ev.TaskAmended: set(Status) - CLOSED,
    ev.LeaseGranted: {Status.DELEGATED},
    **{event: {Status.REPORTED} for event in (ev.ReviewRequested, ev.ReviewStarted, ev.VerdictRecorded)},
}


class ImpossibleHistory(Exception):
    pass


def check_next(task_id: str, event: ev.Event, task_with_id: Callable[[str], Task | None], registry: Registry) -> None:
    """Raises unless `event` can follow what has happened so far."""
    name = type(event).__name__
    if isinstance(event, ev.TokenRevoked) and event.token_id not in registry.tokens:
        raise ImpossibleHistory(f"{name} names the token {event.token_id}, which was never created")
    if isinstance(event, ev.RecurringTaskStopped) and event.recurring_id not in registry.recurring:
        raise ImpossibleHistory(f"{name} names {event.recurring_id}, which is not set at that point")
    if isinstance(event, ev.ProjectRegistered | ev.TaskDrafted):
        # It becomes the name of a folder.
        check_name("project", event.name if isinstance(event, ev.ProjectRegistered) else event.project)
    if not isinstance(event, ev.TaskEvent):
        return
    task = task_with_id(task_id)
    if task is None:
        if not isinstance(event, ev.TaskDrafted):
            raise ImpossibleHistory(f"{name} comes before {task_id} was drafted")
    elif task.status not in _POSSIBLE_IN.get(type(event), {task.status}):
        raise ImpossibleHistory(f"{name} cannot happen to {task_id}, which is {task.status} at that point")
    if isinstance(event, ev.TaskLinked) and task_with_id(event.to_task_id) is None:
        raise ImpossibleHistory(f"{name} comes before {event.to_task_id} was drafted")
