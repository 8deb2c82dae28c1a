"""Folding events into a task's state. Deciding may refuse; applying accepts all recorded history."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from verdictd.protocol import events as ev
from verdictd.protocol.ids import slug_of
from verdictd.protocol.inbox import inbox_entry
from verdictd.protocol.limits import HOLDS_REMEMBERED_MAX
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.results import Gate
from verdictd.protocol.runs import Dispatch
from verdictd.protocol.tasks.apply_dispatch import dispatch_changes
from verdictd.protocol.tasks.task import DONE_BY_USER, NOT_DISPATCHED, Hold, Lease, Status, Task, Wait
from verdictd.protocol.tasks.transitions import NEXT_STATUS, STATUS_EVENTS

_EVIDENCE_CHARS_MAX = 1000
_Changes = dict[str, Any]


def replay(records: Iterable[ev.Record]) -> Task | None:
    task = None
    for record in records:
        if isinstance(record.event, ev.TaskEvent):
            task = apply(task, record)
    return task


def apply(task: Task | None, record: ev.Record) -> Task:
    event = record.event
    if isinstance(event, ev.TaskDrafted):
        return _drafted(task, event, record)
    if task is None:
        raise ValueError(f"{record.type} comes before {record.task_id} was drafted")
    changes = _changes(task, record) | dispatch_changes(task, record)
    if type(event) in STATUS_EVENTS:
        # Whatever the task waited for in its old status is over.
        settled = {
            "inbox": None,
            "review": None,
            "checks_seen": (),
            "untaken_since": None,
            **_lease_ended(task, record),
        }
        changes = settled | changes | {"status": NEXT_STATUS[task.status][type(event)], "updated_at": record.at}
    return replace(task, **changes) if changes else task


def _drafted(task: Task | None, event: ev.TaskDrafted, record: ev.Record) -> Task:
    drafted: _Changes = {
        "updated_at": record.at,
        "slug": event.slug or slug_of(record.task_id),
        "title": event.title,
        "text_length": len(event.task_text),
        "text_by": event.text_by or record.actor.kind,
        "checks": event.checks,
        "checks_by": event.checks_by or record.actor.kind,
        "base": event.base,
        "expects_change": event.expects_change,
        "ai_eligible": event.ai_eligible,
        "is_offered_by_person": event.ai_eligible
        and (record.actor.is_user if event.is_offered_by_person is None else event.is_offered_by_person),
        "priority": event.priority,
        "intent_task_id": event.intent_task_id,
    }
    if task:
        return replace(task, criteria_version=task.criteria_version + 1, **drafted)
    return Task(
        id=record.task_id,
        project=event.project,
        status=Status.DRAFT,
        created_at=record.at,
        created_by=record.actor,
        base_commit=event.base_commit,
        dispatch=Dispatch(follows_up=event.follows_up) if event.follows_up else NOT_DISPATCHED,
        recurring_id=event.recurring_id,
        **drafted,
    )


def _changes(task: Task, record: ev.Record) -> _Changes:
    match event := record.event:
        case ev.Delegated() | ev.LeaseGranted():
            return _taken(task, event, record)
        case ev.ReportSubmitted():
            return _reported(task, event, record)
        case ev.Accepted():
            is_reviewed = event.outcome != DONE_BY_USER and record.via != "import"
            evidence = event.evidence and event.evidence[:_EVIDENCE_CHARS_MAX]
            return _closed(record, event.outcome) | {
                "evidence": evidence,
                "accept_state": "accepted" if is_reviewed else None,
            }
        case ev.ReworkRequested():
            return {"returns": task.returns + 1, "accept_state": "rejected", "untaken_since": _live(record)}
        case ev.Failed():
            return _closed(record, "failed") | {"accept_state": "rejected" if task.accept_state else None}
        case ev.Dropped():
            return _closed(record, "dropped")
        case ev.TaskAmended():
            return _amended(task, event, record)
        case ev.LeaseRenewed() if task.lease:
            lease = replace(task.lease, renewed_at=record.at, expires_at=event.expires_at)
            return {"lease": lease, "lease_seconds": event.lease_seconds or task.lease_seconds}
        case ev.LeaseExpired():
            return _lease_ended(task, record) | {"untaken_since": record.at, "expiries": task.expiries + 1}
        case ev.LeaseReleased():
            return _lease_ended(task, record) | {"untaken_since": record.at}
        case ev.ReviewRequested():
            return _review_owed(task)
        case ev.ReviewStarted():
            return {"accept_state": "reviewing"}
        case ev.ReviewMissed() if task.review:
            return _review_owed(task) | {
                "review": task.review.after(record.at, event.retry_at, is_outage=event.is_outage)
            }
        case ev.VerdictRecorded(gate=Gate() as gate) if event.held_for:
            return {"checks_seen": gate.check_summaries}
        case ev.PersonNeeded():
            pending: _Changes = {"accept_state": "pending"} if task.status is Status.REPORTED else {}
            pending |= {"checks_seen": event.gate.check_summaries} if event.gate else {}
            return {"inbox": inbox_entry(event.reason, event.detail, record.at), "review": None, **pending}
        case ev.PersonAnswered():
            return {"inbox": None, "untaken_since": None, "expiries": 0, "successor": event.successor}
        case ev.TaskLinked(kind="blocks"):
            return {"blocks": _with(task.blocks, event.to_task_id)}
        case ev.TaskUnlinked(kind="blocks"):
            return {"blocks": tuple(other for other in task.blocks if other != event.to_task_id)}
        case ev.TaskContinued():
            return {"continued_by": _with(task.continued_by, event.by_task_id)}
        case ev.WaitChanged():
            return {"waits": _waits(task, event, record)}
    return {}


def _taken(task: Task, event: ev.Delegated | ev.LeaseGranted, record: ev.Record) -> _Changes:
    # Autopilot works from its branch and anyone else from their own tree, so neither goes on from the other's base.
    is_handover = bool(task.holds) and (event.branch is None) != (task.dispatch.branch is None)
    has_new_base = task.base_commit is None or is_handover or (event.branch and event.base_commit)
    changes: _Changes = {
        "executor": event.executor,
        "workdir": event.workdir or (None if is_handover else task.workdir),
        "is_workdir_named": event.is_workdir_named,
        "base_commit": event.base_commit if has_new_base else task.base_commit,
        "pin": None if is_handover else task.pin,
        "first_held_at": record.at if is_handover else task.first_held_at or record.at,
        "updated_at": record.at,
        "untaken_since": None,
        "inbox": None,
    }
    if grant := event.lease:
        actor = record.actor
        changes["lease"] = Lease(
            holder=actor,
            auto_renew=grant.auto_renew,
            claimed_at=record.at,
            renewed_at=record.at,
            expires_at=record.at + timedelta(seconds=grant.lease_seconds),
        )
        changes["lease_seconds"] = grant.lease_seconds
        changes["holds"] = _held(task, Hold(actor.id, grant.lease_digest))
        if actor.kind == "reviewer":
            changes["barred"] = _with(task.barred, actor.id)
    return changes


def _reported(task: Task, event: ev.ReportSubmitted, record: ev.Record) -> _Changes:
    author = event.author or record.actor
    barred = _with(task.barred, *event.barred, *([author.id] if author.kind in ("user", "reviewer") else []))
    changes = _review_owed(task) | {
        "report_length": len(event.report),
        "reported_by": author,
        "pin": event.pin,
        "round": task.round + 1,
        "barred": barred,
    }
    if task.holds:
        # Whoever reports with a lease id has held that lease too.
        changes["holds"] = _held(task, Hold(author.id, task.holds[-1].lease_digest))
    if event.pin is None:
        changes["review"] = None
    return changes


def _amended(task: Task, event: ev.TaskAmended, record: ev.Record) -> _Changes:
    plain = ("title", "checks", "base", "expects_change", "ai_eligible", "priority", "base_commit", "pin")
    changes: _Changes = {field: value for field in plain if (value := getattr(event, field)) is not None}
    if event.task_text is not None:
        changes |= {"text_length": len(event.task_text), "text_by": record.actor.kind}
    if event.checks is not None:
        changes["checks_by"] = record.actor.kind
    if event.ai_eligible is not None:
        changes["is_offered_by_person"] = event.ai_eligible
    if event.changes_criteria:
        changes["criteria_version"] = task.criteria_version + 1
    return changes | {"is_amended": True, "updated_at": record.at}


def _waits(task: Task, event: ev.WaitChanged, record: ev.Record) -> tuple[Wait, ...]:
    others = tuple(wait for wait in task.waits if (wait.on_task_id, wait.kind) != (event.on_task_id, event.kind))
    if event.state == "clear":
        return others
    return (*others, Wait(event.on_task_id, event.kind, record.at if event.state == "stuck" else None))


def _review_owed(task: Task) -> _Changes:
    return {
        "review": Retries(),
        "review_number": task.review_number + 1,
        "checks_seen": (),
        "reviewed_criteria_version": task.criteria_version,
        "accept_state": "pending",
        "inbox": None,
    }


def _lease_ended(task: Task, record: ev.Record) -> _Changes:
    return {"lease": None, "last_held_at": record.at} if task.lease else {}


def _closed(record: ev.Record, outcome: str) -> _Changes:
    return {"outcome": outcome, "closed_by": record.actor, "is_imported": record.via == "import"}


def _live(record: ev.Record) -> datetime | None:
    """The record's time, unless it is history from another tracker, which starts no timer."""
    return None if record.via == "import" else record.at


def _held(task: Task, hold: Hold) -> tuple[Hold, ...]:
    return task.holds if hold in task.holds else (*task.holds, hold)[-HOLDS_REMEMBERED_MAX:]


def _with(items: tuple[str, ...], *more: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*items, *more)))
