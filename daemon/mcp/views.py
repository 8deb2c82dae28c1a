"""How tasks and events look to callers. Ids of callers and digests of secrets are never shown."""

import sqlite3
from typing import Any

import msgspec

from verdictd.daemon.journal.projections import releases
from verdictd.daemon.journal.rows import Projects
from verdictd.daemon.mcp.replies import clip
from verdictd.protocol.events import Record
from verdictd.protocol.inbox import advice
from verdictd.protocol.tasks.task import Status, Task

_PRIVATE_FIELDS = ("token_digest", "session_digest", "barred", "hash_digest", "shell_digest")


def compact_task(task: Task) -> dict[str, Any]:
    lease, entry, author = task.holding.lease, task.needs_user, task.work.reported_by
    view: dict[str, Any] = {
        "task_id": task.id,
        "project": task.project,
        "title": task.title,
        "status": task.status,
        "outcome": task.closing.outcome,
        "evidence": task.closing.evidence,
        "executor": task.holding.executor,
        "created_at": task.created_at,
        "updated_at": task.updated_at,
        "task_text_length": task.criteria.text_length,
        "report_length": task.work.report_length,
        "has_report": task.work.report_length > 0,
        "claimed_by": lease and lease.holder.name,
        "claimed_at": lease and lease.claimed_at,
        "claim_expires_at": lease and lease.expires_at,
        "accept_state": task.review.accept_state,
        "returns": task.review.returns,
        "done_by_kind": author.kind if author and task.status is Status.ACCEPTED else None,
        "needs_user": entry and entry.reason,
        "ai_eligible": task.offer.ai_eligible,
        "priority": task.offer.priority,
        "round": task.work.round,
        "criteria_version": task.criteria.version,
        "created_by_kind": task.created_by.kind,
        "created_by_name": task.created_by.name,
    }
    if entry:
        view["inbox"] = {"detail": entry.detail, "since": entry.since, "advice": advice(task.actions)}
        view["is_pinned"] = task.work.pin is not None
    if task.links.waits and not task.is_closed:
        view["blocked_by"] = [wait.on_task_id for wait in task.links.waits[:10]]
        view |= {"blocked_by_count": len(task.links.waits)} if task.links.waits[10:] else {}
    if task.closing.closed_by:
        view |= {"closed_by_kind": task.closing.closed_by.kind, "closed_by_name": task.closing.closed_by.name}
    if task.links.successor:
        view["successor"] = task.links.successor
    if (dispatch := task.dispatch).landing:
        view["landing"] = {"state": dispatch.landing, "branch": dispatch.branch, "commit": dispatch.commit}
    if task.links.recurring_id:
        view["recurring_id"] = task.links.recurring_id
    if task.closing.is_imported:
        view["imported"] = True
    return view


def task_with_shipment(db: sqlite3.Connection, task: Task, released_in: Projects) -> dict[str, Any]:
    shipment = task.status is Status.ACCEPTED and releases.shipment(db, task.id, released_in)
    return compact_task(task) | ({"shipped": shipment} if shipment else {})


def event_head(record: Record) -> dict[str, Any]:
    actor = record.actor
    return {
        "seq": record.seq,
        "type": record.type,
        "at": record.at,
        "actor_kind": actor.kind,
        "actor_name": actor.name,
        "via": record.via,
    }


def event_payload(record: Record) -> dict[str, Any]:
    payload: dict[str, Any] = msgspec.to_builtins(record.event)
    for field in _PRIVATE_FIELDS:
        payload.pop(field, None)
    payload.get("lease", {}).pop("lease_digest", None)
    payload.get("author", {}).pop("id", None)
    return payload


def clipped_payload(record: Record, bytes_max: int, offset: int = 0) -> dict[str, Any]:
    how = f"list_events with cursor={record.seq - 1}, limit=1"
    payload: dict[str, Any] = clip(event_payload(record), bytes_max, how, offset)
    return payload
