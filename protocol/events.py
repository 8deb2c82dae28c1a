"""Everything that is ever stored. A class's name is its stored type, so names and fields are permanent."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from verdictd.protocol.identity import Actor, ActorKind, Origin, Via
from verdictd.protocol.inbox import Reason
from verdictd.protocol.policy import Policy
from verdictd.protocol.review.results import Gate, Opinion, PartialPanel, Pin
from verdictd.protocol.review.verdict import Ruling
from verdictd.protocol.runs import Ending, Landing, Pause, Spend
from verdictd.protocol.usage import Usage

LinkKind = Literal["continues", "relates", "blocks", "discovered_from"]
ArtifactKind = Literal["spec", "plan", "adr", "decision", "note", "doc"]
WaitKind = Literal["blocks", "continues"]
WaitState = Literal["waiting", "stuck", "clear"]
HolderKind = Literal["caller", "executor"]
"""A caller works in a tree of its own, and an executor in a workspace that autopilot gave it."""

DONE_BY_USER = "done-by-user"
EVENT_TYPES: dict[str, type[Event]] = {}


class Event(Struct, frozen=True, omit_defaults=True):
    def __init_subclass__(cls) -> None:
        EVENT_TYPES[cls.__name__] = cls


class TaskEvent(Event, frozen=True):
    """Decided by a task's actor, and folded into that task's state."""


class RegistryEvent(Event, frozen=True):
    """Folded into the registry: the small state that belongs to no task."""


class Record(Struct):
    """An event with who caused it, and when."""

    task_id: str
    event: Event
    at: datetime
    actor: Actor
    via: Via
    project: str | None = None
    title: str | None = None
    """The task's title at that time."""
    key: str | None = None
    seq: int = 0
    """Set by the journal at commit."""

    @classmethod
    def of(cls, event: Event, origin: Origin, at: datetime, task_id: str) -> Record:
        return cls(task_id, event, at, origin.actor, origin.via, key=origin.key)

    @property
    def type(self) -> str:
        return type(self.event).__name__


class TaskDrafted(TaskEvent, frozen=True, kw_only=True):
    project: str
    title: str
    task_text: str
    slug: str | None = None
    checks: tuple[str, ...] = ()
    ai_eligible: bool = False
    priority: int = 2
    base: str | None = None
    expects_change: bool = True
    intent_task_id: str | None = None
    follows_up: str | None = None
    """The accepted task whose work did not land."""
    recurring_id: str | None = None
    """The recurring task of which this is an instance."""
    # A successor inherits these from the task that it continues.
    is_offered_by_person: bool | None = None
    text_by: ActorKind | None = None
    checks_by: ActorKind | None = None
    base_commit: str | None = None


class TaskAmended(TaskEvent, frozen=True, kw_only=True):
    """A field that is None stays as it was."""

    title: str | None = None
    task_text: str | None = None
    checks: tuple[str, ...] | None = None
    base: str | None = None
    expects_change: bool | None = None
    ai_eligible: bool | None = None
    priority: int | None = None
    base_commit: str | None = None
    pin: Pin | None = None
    """The reported work on its new base."""

    @property
    def changes_criteria(self) -> bool:
        return any(
            field is not None for field in (self.title, self.task_text, self.checks, self.base, self.expects_change)
        )


class Grant(Struct, frozen=True):
    lease_digest: str
    lease_seconds: int
    auto_renew: bool


class _Taken(TaskEvent, frozen=True, kw_only=True):
    executor: str
    lease: Grant | None = None
    workdir: str | None = None
    is_workdir_named: bool = False
    """The holder named it, so it outranks the folder that the holder calls from."""
    base_commit: str | None = None
    """Empty in a repository that has no commit yet."""
    branch: str | None = None
    """The branch on which an executor's work is to land."""

    @property
    def holder_kind(self) -> HolderKind:
        return "caller" if self.branch is None else "executor"


class Delegated(_Taken, frozen=True):
    pass


class LeaseGranted(_Taken, frozen=True):
    """A delegated task that had lost its holder was taken again."""


class LeaseRenewed(TaskEvent, frozen=True, kw_only=True):
    expires_at: datetime
    lease_seconds: int | None = None


class LeaseExpired(TaskEvent, frozen=True):
    pass


class LeaseReleased(TaskEvent, frozen=True):
    note: str | None = None


class ReportSubmitted(TaskEvent, frozen=True, kw_only=True):
    report: str
    duration_minutes: int | None = None
    pin: Pin | None = None
    dispute: str | None = None
    # Set when the person has an earlier task's work reviewed again: its authors stay its authors.
    author: Actor | None = None
    barred: tuple[str, ...] = ()


class LateReportRefused(TaskEvent, frozen=True):
    """An earlier holder spoke too late. Its text is in the note that follows."""


class ReviewRequested(TaskEvent, frozen=True):
    pass


class ReviewStarted(TaskEvent, frozen=True):
    pass


class ReviewMissed(TaskEvent, frozen=True, kw_only=True):
    problem: str
    is_outage: bool = False
    retry_at: datetime | None = None
    partial: PartialPanel | None = None


class VerdictRecorded(TaskEvent, frozen=True, kw_only=True):
    verdict: Ruling
    evidence: str
    architecture: str
    findings: tuple[str, ...]
    reviewer: str
    round: int
    criteria_version: int
    policy_version: int
    commit: str | None = None
    base: str | None = None
    held_for: Reason | None = None
    gate: Gate | None = None
    """None for a verdict from outside, with which no check ran."""
    opinions: tuple[Opinion, ...] = ()


class PersonNeeded(TaskEvent, frozen=True, kw_only=True):
    reason: Reason
    detail: str
    gate: Gate | None = None


class PersonAnswered(TaskEvent, frozen=True, kw_only=True):
    action: Literal["continue", "recheck", "dismiss"]
    comment: str | None = None
    successor: str | None = None


class Accepted(TaskEvent, frozen=True, kw_only=True):
    outcome: str
    evidence: str | None = None
    comment: str | None = None


class ReworkRequested(TaskEvent, frozen=True):
    reason: str


class Failed(TaskEvent, frozen=True):
    reason: str


class Dropped(TaskEvent, frozen=True):
    reason: str


class TaskLinked(TaskEvent, frozen=True):
    to_task_id: str
    kind: LinkKind


class TaskUnlinked(TaskEvent, frozen=True):
    to_task_id: str
    kind: LinkKind


class TaskContinued(TaskEvent, frozen=True):
    """The other end of a `continues` link."""

    by_task_id: str


class WaitChanged(TaskEvent, frozen=True):
    """What this task has to wait for in a task that blocks it, or that it continues."""

    on_task_id: str
    kind: WaitKind
    state: WaitState


class DispatchRequested(TaskEvent, frozen=True):
    executor: str


class ExecutorRan(TaskEvent, frozen=True, kw_only=True):
    ending: Ending
    spent: Spend
    problem: str = ""
    retry_at: datetime | None = None


class Landed(TaskEvent, frozen=True, kw_only=True):
    branch: str
    commit: str


class LandingChanged(TaskEvent, frozen=True):
    landing: Landing
    follow_up: str | None = None


class ArtifactRecorded(Event, frozen=True, kw_only=True):
    project: str
    kind: ArtifactKind
    title: str
    body: str
    # For ADRs:
    paths: tuple[str, ...] = ()
    supersedes: tuple[int, ...] = ()


class AdrConfirmed(Event, frozen=True):
    artifact_id: int


class AdrEnacted(Event, frozen=True, kw_only=True):
    artifact_id: int | None = None
    """None stands for the ADR that the event before this one records."""
    replaces: tuple[int, ...] = ()
    as_of: int | None = None
    """In history that was brought in or migrated, the `seq` of the event that put the ADR in force."""


class IncidentRecorded(Event, frozen=True):
    description: str
    lesson: str


class ReleaseNote(Struct, frozen=True, omit_defaults=True):
    item: str
    title: str
    note: str | None = None


class Released(Event, frozen=True, kw_only=True):
    project: str
    items: tuple[str, ...]
    ref: str | None = None
    summary: str | None = None
    notes: tuple[ReleaseNote, ...] = ()


class UsageRecorded(Event, frozen=True, kw_only=True):
    project: str
    role: Literal["executor", "acceptance"]
    source: Literal["subagent", "headless"]
    usage: Usage
    session_digest: str | None = None
    """Names the session, and after a slash one run of it, so that logging it again adds only what is new."""


class ProjectRegistered(RegistryEvent, frozen=True, kw_only=True):
    name: str
    root_path: str
    cloud_workspace_id: str | None = None
    is_from_there: bool = False
    """The kernel showed that the caller's process was in that repository."""


class PolicySet(RegistryEvent, frozen=True, kw_only=True):
    policy: Policy
    project: str | None = None
    """None sets the default for projects that have no policy of their own."""


class TokenCreated(RegistryEvent, frozen=True, kw_only=True):
    token_id: str
    token_digest: str
    role: Literal["agent", "reviewer", "user"]
    label: str
    projects: tuple[str, ...] = ()
    """With none, it reaches every project."""


class TokenRevoked(RegistryEvent, frozen=True):
    token_id: str


class PassphraseSet(RegistryEvent, frozen=True, kw_only=True):
    hash_digest: str
    """Of the file that holds its hash. No other file can stand in for it, and an export has nothing to guess at."""
    is_reset: bool = False
    """It was set without the one before it, while the daemon was stopped."""


class SignedIn(RegistryEvent, frozen=True):
    shell_digest: str


class SignedOut(RegistryEvent, frozen=True):
    shell_digest: str


class RecurringTaskSet(RegistryEvent, frozen=True, kw_only=True):
    project: str
    slug: str
    cron: str
    time_zone: str
    title: str
    task_text: str
    checks: tuple[str, ...] = ()
    ai_eligible: bool = False
    priority: int = 2
    expects_change: bool = True

    @property
    def recurring_id(self) -> str:
        return f"{self.project}/{self.slug}"


class RecurringTaskStopped(RegistryEvent, frozen=True):
    recurring_id: str


class DispatchPaused(RegistryEvent, frozen=True):
    project: str
    pause: Pause


class DispatchResumed(RegistryEvent, frozen=True):
    project: str
