"""Folding events into what autopilot keeps about a task."""

from typing import Any

from msgspec.structs import replace

from verdictd.protocol import events as ev
from verdictd.protocol.retries import Retries
from verdictd.protocol.runs import Spend
from verdictd.protocol.tasks.task import DONE_BY_USER, NOT_DISPATCHED, Task

_STARTS_DISPATCH = (ev.Delegated, ev.LeaseGranted, ev.DispatchRequested)


def dispatch_changes(task: Task, record: ev.Record) -> dict[str, Any]:
    if task.dispatch == NOT_DISPATCHED and not isinstance(record.event, _STARTS_DISPATCH):
        return {}

    def with_(**fields: Any) -> dict[str, Any]:
        return {"dispatch": replace(task.dispatch, **fields)}

    dispatch = task.dispatch
    afresh = {"spent": Spend(), "retries": Retries(), "interruptions": 0}
    match event := record.event:
        case ev.Delegated() | ev.LeaseGranted() if event.branch != dispatch.branch:
            return with_(branch=event.branch)
        case ev.DispatchRequested():
            return with_(requested_executor=event.executor, **afresh) | {"inbox": None}
        case ev.ExecutorRan(ending="crashed" | "outage"):
            retries = dispatch.retries.after(record.at, event.retry_at, is_outage=event.ending == "outage")
            return with_(spent=dispatch.spent + event.spent, retries=retries)
        case ev.ExecutorRan(ending="answered"):
            return with_(spent=dispatch.spent + event.spent, retries=Retries(), interruptions=0)
        case ev.ExecutorRan(ending="timed_out"):
            return with_(spent=dispatch.spent + event.spent)
        case ev.ExecutorRan(ending="interrupted"):
            return with_(interruptions=dispatch.interruptions + 1)
        case ev.LeaseReleased() if record.actor.is_user:
            return with_(requested_executor=None)
        case ev.PersonAnswered(action="continue") if not task.is_closed:
            return with_(**afresh)
        case ev.TaskAmended(ai_eligible=False):
            return with_(requested_executor=None)
        case ev.Accepted() if dispatch.branch and task.pin and event.outcome != DONE_BY_USER:
            return with_(landing="owed")
        case ev.Landed():
            return with_(landing="landed", commit=event.commit) | {"inbox": None}
        case ev.LandingChanged():
            return with_(landing=event.landing) | {"inbox": None, "successor": event.follow_up}
    return {}
