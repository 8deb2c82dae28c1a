"""A task's state. Long texts stay in the events, so a task costs the same however much was written."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from verdictd.protocol.events import HolderKind, WaitKind
from verdictd.protocol.identity import Actor, ActorKind
from verdictd.protocol.inbox import Action, Reason, actions
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import Dispatch

AcceptState = Literal["pending", "reviewing", "accepted", "rejected"]
NOT_DISPATCHED = Dispatch()
_DETAIL_CHARS_MAX = 1500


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


class InboxEntry(Struct, frozen=True):
    reason: Reason
    detail: str
    since: datetime


class Criteria(Struct, frozen=True, omit_defaults=True):
    text_by: ActorKind
    checks_by: ActorKind
    text_length: int = 0
    checks: tuple[str, ...] = ()
    base: str | None = None
    expects_change: bool = True
    version: int = 0
    is_amended: bool = False


class Offer(Struct, frozen=True, omit_defaults=True):
    ai_eligible: bool = False
    is_by_person: bool = False
    """The person made the task eligible, and not only an agent."""
    priority: int = 2


class Holding(Struct, frozen=True, omit_defaults=True):
    kind: HolderKind | None = None
    """The kind of the latest holder."""
    executor: str | None = None
    lease: Lease | None = None
    lease_seconds: int = 0
    holds: tuple[Hold, ...] = ()
    """The most recent holds, latest last."""
    barred: tuple[str, ...] = ()
    """The ids of authors who could otherwise accept: reviewers that held it, and a person who reported it."""
    expiries: int = 0
    first_held_at: datetime | None = None
    last_held_at: datetime | None = None
    untaken_since: datetime | None = None


class Work(Struct, frozen=True, omit_defaults=True):
    workdir: str | None = None
    is_workdir_named: bool = False
    base_commit: str | None = None
    report_length: int = 0
    reported_by: Actor | None = None
    pin: Pin | None = None
    round: int = 0


class Review(Struct, frozen=True, omit_defaults=True):
    owed: Retries | None = None
    number: int = 0
    """Rises with each attempt at a review, so that the result of an earlier one changes nothing."""
    criteria_version: int = 0
    checks_seen: tuple[str, ...] = ()
    """What the checks gave on work that waits for the person, for the note of whoever then judges it."""
    accept_state: AcceptState | None = None
    returns: int = 0


class Closing(Struct, frozen=True, omit_defaults=True):
    outcome: str | None = None
    evidence: str | None = None
    closed_by: Actor | None = None
    is_imported: bool = False
    """The task was closed in another tracker, so nothing was verified here."""


class Links(Struct, frozen=True, omit_defaults=True):
    waits: tuple[Wait, ...] = ()
    blocks: tuple[str, ...] = ()
    continued_by: tuple[str, ...] = ()
    successor: str | None = None
    intent_task_id: str | None = None
    recurring_id: str | None = None


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    project: str
    slug: str = ""
    title: str = ""
    status: Status
    created_at: datetime
    updated_at: datetime
    created_by: Actor
    criteria: Criteria
    offer: Offer = Offer()
    holding: Holding = Holding()
    work: Work = Work()
    review: Review = Review()
    closing: Closing = Closing()
    links: Links = Links()
    dispatch: Dispatch = NOT_DISPATCHED
    inbox: InboxEntry | None = None

    @property
    def is_autopilots(self) -> bool:
        return self.holding.kind == "executor"

    @property
    def is_closed(self) -> bool:
        return self.status in CLOSED

    @property
    def is_agent_created(self) -> bool:
        return self.created_by.kind in ("agent", "reviewer")

    @property
    def is_ready(self) -> bool:
        return not (self.is_closed or self.status is Status.REPORTED or self.holding.lease or self.links.waits)

    @property
    def is_active(self) -> bool:
        """Say whether a timer or a review has to be set going again after a restart."""
        return bool(self.holding.lease or self.review.owed or self.may_be_abandoned)

    @property
    def may_be_abandoned(self) -> bool:
        """Autopilot comes back to its own tasks, however long they wait for a place."""
        return self.holding.untaken_since is not None and not self.inbox and not self.is_autopilots

    @property
    def reserved_until(self) -> datetime | None:
        """Returned work is left for its author to retake, for one lease length."""
        returned_at = self.holding.untaken_since if self.status is Status.REWORK else None
        return returned_at and returned_at + timedelta(seconds=self.holding.lease_seconds)

    @property
    def awaits_answer(self) -> bool:
        return self.status is Status.FAILED and self.inbox is not None

    @property
    def actions(self) -> list[Action]:
        entry = self.needs_user
        return actions(entry.reason if entry else None, self.status, is_pinned=self.work.pin is not None)

    @property
    def needs_user(self) -> InboxEntry | None:
        if self.inbox or self.is_closed:
            return self.inbox
        for wait in self.links.waits:
            if wait.stuck_since:
                detail = f"Its blocker {wait.on_task_id} was closed without being accepted, or its work never landed."
                return InboxEntry("blocker_closed", detail, wait.stuck_since)
        return None


def inbox_entry(reason: Reason, detail: str, since: datetime) -> InboxEntry:
    """Cuts the detail short. The event keeps the whole text, and a task's state stays small."""
    short = detail if len(detail) <= _DETAIL_CHARS_MAX else f"{detail[:_DETAIL_CHARS_MAX]}…"
    return InboxEntry(reason, short, since)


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
