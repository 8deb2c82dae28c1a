"""A task's state. Long texts stay in the events, so a task costs the same however much was written."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from verdictd.protocol.events import WaitKind
from verdictd.protocol.identity import Actor, ActorKind
from verdictd.protocol.inbox import InboxEntry
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import Dispatch

AcceptState = Literal["pending", "reviewing", "accepted", "rejected"]
DONE_BY_USER = "done-by-user"
NOT_DISPATCHED = Dispatch()


class Status(StrEnum):
    DRAFT = "DRAFT"
    DELEGATED = "DELEGATED"
    REPORTED = "REPORTED"
    REWORK = "REWORK"
    ACCEPTED = "ACCEPTED"
    FAILED = "FAILED"
    DROPPED = "DROPPED"


CLOSED = frozenset({Status.ACCEPTED, Status.FAILED, Status.DROPPED})


class Lease(Struct, frozen=True, kw_only=True):
    holder: Actor
    auto_renew: bool
    claimed_at: datetime
    renewed_at: datetime
    expires_at: datetime


class Hold(Struct, frozen=True, array_like=True, gc=False):
    """That someone held a lease, remembered after it has ended."""

    actor_id: str
    lease_digest: str


class Wait(Struct, frozen=True):
    on_task_id: str
    kind: WaitKind
    stuck_since: datetime | None = None


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    project: str
    slug: str
    status: Status
    created_at: datetime
    updated_at: datetime
    created_by: Actor

    title: str
    text_length: int
    text_by: ActorKind
    checks_by: ActorKind
    checks: tuple[str, ...] = ()
    base: str | None = None
    expects_change: bool = True
    criteria_version: int = 1
    is_amended: bool = False
    ai_eligible: bool = False
    is_offered_by_person: bool = False
    """It is eligible because the person said so, and not only because an agent did."""
    priority: int = 2
    intent_task_id: str | None = None
    recurring_id: str | None = None

    executor: str | None = None
    lease: Lease | None = None
    lease_seconds: int = 0
    holds: tuple[Hold, ...] = ()
    """The most recent ones, latest last."""
    barred: tuple[str, ...] = ()
    """The ids of authors who could otherwise accept: reviewers that held it, and a person who reported it."""
    expiries: int = 0
    first_held_at: datetime | None = None
    last_held_at: datetime | None = None
    untaken_since: datetime | None = None
    workdir: str | None = None
    is_workdir_named: bool = False
    base_commit: str | None = None

    report_length: int = 0
    reported_by: Actor | None = None
    pin: Pin | None = None
    round: int = 0
    review: Retries | None = None
    """Set while a review is owed."""
    review_number: int = 0
    """Rises with each attempt at a review, so that the result of an earlier one changes nothing."""
    reviewed_criteria_version: int = 0
    checks_seen: tuple[str, ...] = ()
    """What the checks gave on work that waits for the person, for the note of whoever then judges it."""
    accept_state: AcceptState | None = None
    returns: int = 0

    outcome: str | None = None
    evidence: str | None = None
    closed_by: Actor | None = None
    is_imported: bool = False
    """It was closed in another tracker, so nothing was verified here."""
    inbox: InboxEntry | None = None

    waits: tuple[Wait, ...] = ()
    blocks: tuple[str, ...] = ()
    continued_by: tuple[str, ...] = ()
    successor: str | None = None
    dispatch: Dispatch = NOT_DISPATCHED

    @property
    def is_closed(self) -> bool:
        return self.status in CLOSED

    @property
    def is_agent_created(self) -> bool:
        return self.created_by.kind in ("agent", "reviewer")

    @property
    def is_ready(self) -> bool:
        return not (self.is_closed or self.status is Status.REPORTED or self.lease or self.waits)

    @property
    def is_active(self) -> bool:
        """Whether a timer or a review has to be set going again after a restart."""
        return bool(self.lease or self.review or self.may_be_abandoned)

    @property
    def may_be_abandoned(self) -> bool:
        """Autopilot comes back to its own tasks, however long they wait for a place."""
        return self.untaken_since is not None and not self.inbox and self.dispatch.branch is None

    @property
    def reserved_until(self) -> datetime | None:
        """Returned work is left for its author to retake, for one lease length."""
        returned_at = self.untaken_since if self.status is Status.REWORK else None
        return returned_at and returned_at + timedelta(seconds=self.lease_seconds)

    @property
    def awaits_answer(self) -> bool:
        return self.status is Status.FAILED and self.inbox is not None

    @property
    def needs_user(self) -> InboxEntry | None:
        if self.inbox or self.is_closed:
            return self.inbox
        for wait in self.waits:
            if wait.stuck_since:
                detail = f"Its blocker {wait.on_task_id} was closed without being accepted, or its work never landed."
                return InboxEntry("blocker_closed", detail, wait.stuck_since)
        return None
