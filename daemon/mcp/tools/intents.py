"""A task as a mandate: what is wanted, from whom, and how far it has come."""

from typing import Any

from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Offset, clip, excerpts, wire_size
from verdictd.daemon.mcp.tool import reads
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import AboutTask
from verdictd.protocol.tasks.lanes import is_verified
from verdictd.protocol.tasks.task import Status, Task


class IntentStatus(AboutTask, frozen=True):
    offset: Offset = 0


_STATES = {
    Status.DRAFT: "proposed",
    Status.DELEGATED: "in_progress",
    Status.REWORK: "in_progress",
    Status.REPORTED: "reported_unverified",
    Status.ACCEPTED: "done",
    Status.FAILED: "failed",
    Status.DROPPED: "cancelled",
}


def _state(task: Task) -> str:
    is_unverified = task.status is Status.ACCEPTED and not is_verified(task)
    return "done_manual" if is_unverified else _STATES[task.status]


@reads()
async def intent_status(call: Call, request: IntentStatus) -> dict[str, Any]:
    """A task's state, holder and current criteria, which the person may have changed."""
    task = call.task(request.task_id)
    answer = {
        "task_id": task.id,
        "state": _state(task),
        "status": task.status,
        "holder": task.holding.lease and task.holding.lease.holder.name,
        "needs_user": task.needs_user and task.needs_user.reason,
        "ai_eligible": task.offer.ai_eligible,
        "criteria_version": task.criteria.version,
    }
    criteria = {
        "title": task.title,
        "checks": clip(task.criteria.checks, 12_000, "list_events has them"),
        "base": task.criteria.base,
        "expects_change": task.criteria.expects_change,
        "text_by": task.criteria.text_by,
        "checks_by": task.criteria.checks_by,
    }
    room = BODY_BYTES_MAX - wire_size([answer, criteria])
    text = excerpts({"task_text": call.journal.task_text(task.id)}, request.offset, room)
    return answer | {"criteria": criteria | text}
