"""Why a task waits for the person, and what they can do about it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Reason = Literal[
    "rework_limit",
    "failed",
    "no_verdict",
    "no_reviewer",
    "cannot_run",
    "disputed",
    "flagged",
    "red_baseline",
    "blocker_closed",
    "abandoned",
    "budget",
    "task_budget",
    "cannot_dispatch",
    "executor_failed",
    "not_landed",
]

PASSING_REASONS: tuple[Reason, ...] = ("abandoned", "budget", "cannot_dispatch")
"""These do not keep autopilot from the task, and end when it is taken."""

_DETAIL_CHARS_MAX = 1500
_RESOLVE = (
    "Answer with resolve_task: `continue` drafts a successor with your comment, "
    "`recheck` has the same work reviewed again, `dismiss` ends the matter."
)
_DECIDE = "read the work and call accept, request_rework or mark_failed."
_NO_REVIEW = f"No work was pinned, so no review can run: {_DECIDE}"
_TRY_AGAIN = "Answer with resolve_task: `continue` has autopilot try afresh, `dismiss` takes the task away from agents."

ADVICE: dict[Reason, str] = {
    "rework_limit": _RESOLVE,
    "failed": _RESOLVE,
    "no_verdict": f"Fix the reviewer and call retry_review, or {_DECIDE}",
    "no_reviewer": f"Name a reviewer in the policy's `review.reviewers` and call retry_review, or {_DECIDE}",
    "cannot_run": (
        "Give the checks what they need with the policy's `review.setup` (dependencies) and `review.copy` "
        f"(ignored files) and call retry_review, or {_DECIDE}"
    ),
    "disputed": f"Correct the criteria with amend_task, call retry_review, or {_DECIDE}",
    "flagged": f"Look at each flag, then {_DECIDE}",
    "red_baseline": f"List those tests in the policy's `review.known_failures` and call retry_review, or {_DECIDE}",
    "blocker_closed": "Continue the blocker with resolve_task, `dismiss` this entry to go on without it, or drop_task.",
    "abandoned": "Have an agent take it again, close it with mark_failed, or `dismiss` this entry with resolve_task.",
    "budget": "Autopilot goes on at midnight. To go on now, raise `dispatch.per_day`, or call resume_dispatch.",
    "task_budget": _TRY_AGAIN,
    "cannot_dispatch": "Fix that, then call resume_dispatch. A change of the policy resumes autopilot too.",
    "executor_failed": _TRY_AGAIN,
    "not_landed": (
        "Answer with resolve_task: `recheck` tries the landing again, `continue` drafts a follow-up task, "
        "`dismiss` leaves the work off the branch."
    ),
}
_WITHOUT_PINNED_WORK: dict[Reason, str] = {
    "failed": "Answer with resolve_task: `continue` drafts a successor with your comment, `dismiss` ends the matter.",
    "no_reviewer": _NO_REVIEW,
    "disputed": _NO_REVIEW,
}


def advice(reason: Reason, *, is_pinned: bool) -> str:
    return ADVICE[reason] if is_pinned else _WITHOUT_PINNED_WORK.get(reason, ADVICE[reason])


class InboxEntry(Struct, frozen=True):
    reason: Reason
    detail: str
    since: datetime


def inbox_entry(reason: Reason, detail: str, since: datetime) -> InboxEntry:
    """The event keeps the whole text; a task's state stays small."""
    short = detail if len(detail) <= _DETAIL_CHARS_MAX else f"{detail[:_DETAIL_CHARS_MAX]}…"
    return InboxEntry(reason, short, since)
