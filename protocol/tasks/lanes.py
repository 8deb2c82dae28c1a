"""Where a task stands, as a person sorts work. Unlike its status, this keeps verified work apart from the rest."""

from typing import Literal

from verdictd.protocol.tasks.task import Status, Task

Lane = Literal["draft", "in_progress", "reported", "returned", "verified", "closed"]

_OPEN: dict[Status, Lane] = {
    Status.DRAFT: "draft",
    Status.DELEGATED: "in_progress",
    Status.REPORTED: "reported",
    Status.REWORK: "returned",
}


def is_verified(task: Task) -> bool:
    """Work that the person closed unreviewed, or that was accepted in another tracker, is ACCEPTED but not this."""
    return task.review.accept_state == "accepted"


def lane_of(task: Task) -> Lane:
    return _OPEN.get(task.status) or ("verified" if is_verified(task) else "closed")
