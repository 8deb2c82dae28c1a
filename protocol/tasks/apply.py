"""Folding events into a task's state. Deciding may refuse; applying accepts all recorded history."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from verdictd.protocol import events as ev
from verdictd.protocol.events import DONE_BY_USER
from verdictd.protocol.ids import slug_of
from verdictd.protocol.inbox import PAUSE_REASONS
from verdictd.protocol.limits import HOLDS_REMEMBERED_MAX
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.results import Gate
from verdictd.protocol.runs import Dispatch, Spend
from verdictd.protocol.tasks.task import (
    NOT_DISPATCHED,
    Criteria,
    Hold,
    Lease,
    Links,
    Offer,
    Status,
    Task,
    Wait,
    Work,
    inbox_entry,
)
from verdictd.protocol.tasks.transitions import NEXT_STATUS, STATUS_EVENTS

_EVIDENCE_CHARS_MAX = 1000
_AMENDED = (
    *("title", "criteria.checks", "criteria.base", "criteria.expects_change"),
    *("offer.ai_eligible", "offer.priority", "work.base_commit", "work.pin"),
)
_STARTS_DISPATCH = (ev.Delegated, ev.LeaseGranted, ev.DispatchRequested)
_AFRESH = {"dispatch.spent": Spend(), "dispatch.retries": Retries(), "dispatch.interruptions": 0}
_Changes = dict[str, Any]
"""New values by the name of a field, or by `group.field`."""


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
    changes = _changes(task, record) | _dispatch_changes(task, record)
    if type(event) in STATUS_EVENTS:
        # Whatever the task waited for in its old status is over.
        settled = {
            "inbox": None,
            "review.owed": None,
            "review.checks_seen": (),
            "holding.untaken_since": None,
            **_lease_ended(task, record),
        }
        changes = settled | changes | {"status": NEXT_STATUS[task.status][type(event)], "updated_at": record.at}
    return _changed(task, changes) if changes else task


def _changed(task: Task, changes: _Changes) -> Task:
    own: _Changes = {}
    groups: defaultdict[str, _Changes] = defaultdict(dict)
    for name, value in changes.items():
        group, _, field = name.rpartition(".")
        (groups[group] if group else own)[field] = value
    for group, fields in groups.items():
        own[group] = replace(getattr(task, group), **fields)
    return replace(task, **own)


def _drafted(task: Task | None, event: ev.TaskDrafted, record: ev.Record) -> Task:
    criteria = Criteria(
        text_by=event.text_by or record.actor.kind,
        checks_by=event.checks_by or record.actor.kind,
        text_length=len(event.task_text),
        checks=event.checks,
        base=event.base,
        expects_change=event.expects_change,
        version=task.criteria.version + 1 if task else 1,
        is_amended=bool(task and task.criteria.is_amended),
    )
    is_by_person = record.actor.is_user if event.is_offered_by_person is None else event.is_offered_by_person
    drafted: _Changes = {
        "updated_at": record.at,
        "slug": event.slug or slug_of(record.task_id),
        "title": event.title,
        "criteria": criteria,
        "offer": Offer(event.ai_eligible, event.ai_eligible and is_by_person, event.priority),
    }
    if task:
        return _changed(task, drafted | {"links.intent_task_id": event.intent_task_id})
    drafted |= {} if event.base_commit is None else {"work": Work(base_commit=event.base_commit)}
    drafted["links"] = Links(intent_task_id=event.intent_task_id, recurring_id=event.recurring_id)
    drafted["dispatch"] = Dispatch(follows_up=event.follows_up) if event.follows_up else NOT_DISPATCHED
    born: _Changes = {"status": Status.DRAFT, "created_at": record.at, "created_by": record.actor}
    return Task(id=record.task_id, project=event.project, **born, **drafted)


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
                "closing.evidence": evidence,
                "review.accept_state": "accepted" if is_reviewed else None,
            }
        case ev.ReworkRequested():
            return {
                "review.returns": task.review.returns + 1,
                "review.accept_state": "rejected",
                "holding.untaken_since": _live(record),
            }
        case ev.Failed():
            return _closed(record, "failed") | {"review.accept_state": "rejected" if task.review.accept_state else None}
        case ev.Dropped():
            return _closed(record, "dropped")
        case ev.TaskAmended():
            return _amended(task, event, record)
        case ev.LeaseRenewed() if task.holding.lease:
            lease = replace(task.holding.lease, renewed_at=record.at, expires_at=event.expires_at)
            return {"holding.lease": lease, "holding.lease_seconds": event.lease_seconds or task.holding.lease_seconds}
        case ev.LeaseExpired():
            return _lease_ended(task, record) | {
                "holding.untaken_since": record.at,
                "holding.expiries": task.holding.expiries + 1,
            }
        case ev.LeaseReleased():
            return _lease_ended(task, record) | {"holding.untaken_since": record.at}
        case ev.ReviewRequested():
            return _review_owed(task)
        case ev.ReviewStarted():
            return {"review.accept_state": "reviewing"}
        case ev.ReviewMissed() if task.review.owed:
            return _review_owed(task) | {
                "review.owed": task.review.owed.after(record.at, event.retry_at, is_outage=event.is_outage)
            }
        case ev.VerdictRecorded(gate=Gate() as gate) if event.held_for:
            return {"review.checks_seen": gate.check_summaries}
        case ev.PersonNeeded() if event.reason not in PAUSE_REASONS:
            pending: _Changes = {"review.accept_state": "pending"} if task.status is Status.REPORTED else {}
            pending |= {"review.checks_seen": event.gate.check_summaries} if event.gate else {}
            return {"inbox": inbox_entry(event.reason, event.detail, record.at), "review.owed": None, **pending}
        case ev.PersonAnswered():
            return {
                "inbox": None,
                "holding.untaken_since": None,
                "holding.expiries": 0,
                "links.successor": event.successor,
            }
        case ev.TaskLinked(kind="blocks"):
            return {"links.blocks": _with(task.links.blocks, event.to_task_id)}
        case ev.TaskUnlinked(kind="blocks"):
            return {"links.blocks": tuple(other for other in task.links.blocks if other != event.to_task_id)}
        case ev.TaskContinued():
            return {"links.continued_by": _with(task.links.continued_by, event.by_task_id)}
        case ev.WaitChanged():
            return {"links.waits": _waits(task, event, record)}
    return {}


def _dispatch_changes(task: Task, record: ev.Record) -> _Changes:
    dispatch = task.dispatch
    if dispatch == NOT_DISPATCHED and not isinstance(record.event, _STARTS_DISPATCH):
        return {}
    match event := record.event:
        case ev.Delegated() | ev.LeaseGranted() if event.branch != dispatch.branch:
            return {"dispatch.branch": event.branch}
        case ev.DispatchRequested():
            return _AFRESH | {"dispatch.requested_executor": event.executor, "inbox": None}
        case ev.ExecutorRan(ending="crashed" | "outage"):
            retries = dispatch.retries.after(record.at, event.retry_at, is_outage=event.ending == "outage")
            return {"dispatch.spent": dispatch.spent + event.spent, "dispatch.retries": retries}
        case ev.ExecutorRan(ending="answered"):
            return _AFRESH | {"dispatch.spent": dispatch.spent + event.spent}
        case ev.ExecutorRan(ending="timed_out"):
            return {"dispatch.spent": dispatch.spent + event.spent}
        case ev.ExecutorRan(ending="interrupted"):
            return {"dispatch.interruptions": dispatch.interruptions + 1}
        case ev.LeaseReleased() if record.actor.is_user:
            return {"dispatch.requested_executor": None}
        case ev.PersonAnswered(action="continue") if not task.is_closed:
            return _AFRESH
        case ev.TaskAmended(ai_eligible=False):
            return {"dispatch.requested_executor": None}
        case ev.Accepted() if task.is_autopilots and task.work.pin and event.outcome != DONE_BY_USER:
            return {"dispatch.landing": "owed"}
        case ev.Landed():
            return {"dispatch.landing": "landed", "dispatch.commit": event.commit, "inbox": None}
        case ev.LandingChanged():
            return {"dispatch.landing": event.landing, "inbox": None, "links.successor": event.follow_up}
    return {}


def _taken(task: Task, event: ev.Delegated | ev.LeaseGranted, record: ev.Record) -> _Changes:
    # Autopilot works from its branch and anyone else from their own tree, so neither goes on from the other's base.
    is_handover = bool(task.holding.holds) and event.holder_kind != task.holding.kind
    is_new_start = is_handover or (event.holder_kind == "executor" and event.base_commit)
    has_new_base = task.work.base_commit is None or is_new_start
    changes: _Changes = {
        "holding.kind": event.holder_kind,
        "holding.executor": event.executor,
        "work.workdir": event.workdir or (None if is_handover else task.work.workdir),
        "work.is_workdir_named": event.is_workdir_named,
        "work.base_commit": event.base_commit if has_new_base else task.work.base_commit,
        "work.pin": None if is_handover else task.work.pin,
        "holding.first_held_at": record.at if is_handover else task.holding.first_held_at or record.at,
        "updated_at": record.at,
        "holding.untaken_since": None,
        "inbox": None,
    }
    if grant := event.lease:
        actor = record.actor
        changes["holding.lease"] = Lease(
            holder=actor,
            auto_renew=grant.auto_renew,
            claimed_at=record.at,
            renewed_at=record.at,
            expires_at=record.at + timedelta(seconds=grant.lease_seconds),
        )
        changes["holding.lease_seconds"] = grant.lease_seconds
        changes["holding.holds"] = _held(task, Hold(actor.id, grant.lease_digest))
        if actor.kind == "reviewer":
            changes["holding.barred"] = _with(task.holding.barred, actor.id)
    return changes


def _reported(task: Task, event: ev.ReportSubmitted, record: ev.Record) -> _Changes:
    author = event.author or record.actor
    barred = _with(task.holding.barred, *event.barred, *([author.id] if author.kind in ("user", "reviewer") else []))
    changes = _review_owed(task) | {
        "work.report_length": len(event.report),
        "work.reported_by": author,
        "work.pin": event.pin,
        "work.round": task.work.round + 1,
        "holding.barred": barred,
    }
    if task.holding.holds:
        # Whoever reports with a lease id has held that lease too.
        changes["holding.holds"] = _held(task, Hold(author.id, task.holding.holds[-1].lease_digest))
    if event.pin is None:
        changes["review.owed"] = None
    return changes


def _amended(task: Task, event: ev.TaskAmended, record: ev.Record) -> _Changes:
    changes: _Changes = {name: new for name in _AMENDED if (new := getattr(event, name.split(".")[-1])) is not None}
    if event.task_text is not None:
        changes |= {"criteria.text_length": len(event.task_text), "criteria.text_by": record.actor.kind}
    if event.checks is not None:
        changes["criteria.checks_by"] = record.actor.kind
    if event.ai_eligible is not None:
        changes["offer.is_by_person"] = event.ai_eligible
    if event.changes_criteria:
        changes["criteria.version"] = task.criteria.version + 1
    return changes | {"criteria.is_amended": True, "updated_at": record.at}


def _waits(task: Task, event: ev.WaitChanged, record: ev.Record) -> tuple[Wait, ...]:
    others = tuple(wait for wait in task.links.waits if (wait.on_task_id, wait.kind) != (event.on_task_id, event.kind))
    if event.state == "clear":
        return others
    return (*others, Wait(event.on_task_id, event.kind, record.at if event.state == "stuck" else None))


def _review_owed(task: Task) -> _Changes:
    return {
        "review.owed": Retries(),
        "review.number": task.review.number + 1,
        "review.checks_seen": (),
        "review.criteria_version": task.criteria.version,
        "review.accept_state": "pending",
        "inbox": None,
    }


def _lease_ended(task: Task, record: ev.Record) -> _Changes:
    return {"holding.lease": None, "holding.last_held_at": record.at} if task.holding.lease else {}


def _closed(record: ev.Record, outcome: str) -> _Changes:
    return {
        "closing.outcome": outcome,
        "closing.closed_by": record.actor,
        "closing.is_imported": record.via == "import",
    }


def _live(record: ev.Record) -> datetime | None:
    """The record's time, unless it is history from another tracker, which starts no timer."""
    return None if record.via == "import" else record.at


def _held(task: Task, hold: Hold) -> tuple[Hold, ...]:
    return task.holding.holds if hold in task.holding.holds else (*task.holding.holds, hold)[-HOLDS_REMEMBERED_MAX:]


def _with(items: tuple[str, ...], *more: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*items, *more)))
