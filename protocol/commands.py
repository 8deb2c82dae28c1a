"""What can be asked of a task.

A `Request` comes from a caller, and its struct is also its tool's schema. Where deciding takes facts from
outside, such as a git revision, the daemon gathers them first and wraps them with the request in a command.
"""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from verdictd.protocol.events import Grant, LinkKind
from verdictd.protocol.inbox import Reason
from verdictd.protocol.limits import LEASE_S_DEFAULT, LEASE_S_MAX
from verdictd.protocol.review.results import Pin, ReviewResult
from verdictd.protocol.runs import ExecutorRun, LandingResult

Priority = Annotated[int, Meta(ge=0, le=4, description="0 is taken first")]
LeaseSeconds = Annotated[int, Meta(ge=1, le=LEASE_S_MAX)]
Checks = Annotated[tuple[str, ...], Meta(description="shell commands that must pass on the reported work")]
Workdir = Annotated[str, Meta(description="your git work tree, if not your current folder")]


class Command(Struct, frozen=True):
    """What a task's actor can be asked. protocol/decide.py has the rule for each."""


class Request(Command, frozen=True):
    pass


class AboutTask(Request, frozen=True):
    task_id: str


class DraftTask(Request, frozen=True, kw_only=True):
    project: str
    title: str
    task_text: Annotated[str, Meta(description="what must become true, as criteria that a stranger can check")]
    slug: Annotated[str, Meta(description="a-z, 0-9, hyphens; the id becomes project/date-slug")] | None = None
    task_id: str | None = None
    checks: Checks = ()
    ai_eligible: Annotated[bool, Meta(description="offer it to claim_task")] = False
    priority: Priority = 2
    base: Annotated[str, Meta(description="git revision to compare with; default HEAD when first taken")] | None = None
    expects_change: Annotated[bool, Meta(description="false if the work may leave the files as they are")] = True
    intent_task_id: str | None = None


class AmendTask(AboutTask, frozen=True, kw_only=True):
    title: str | None = None
    task_text: str | None = None
    checks: Checks | None = None
    base: str | None = None
    expects_change: bool | None = None
    ai_eligible: bool | None = None
    priority: Priority | None = None


class LeaseOptions(Request, frozen=True, kw_only=True):
    lease_seconds: LeaseSeconds = LEASE_S_DEFAULT
    auto_renew: bool = True
    workdir: Workdir | None = None


class Delegate(LeaseOptions, frozen=True, kw_only=True):
    task_id: str
    executor: Annotated[str, Meta(description="who does the work, such as inline, subagent or codex")]


class ClaimTask(LeaseOptions, frozen=True, kw_only=True):
    task_id: str | None = None
    project: str | None = None
    executor: str | None = None


class RenewLease(AboutTask, frozen=True, kw_only=True):
    lease_id: str | None = None
    lease_seconds: LeaseSeconds | None = None


class ReleaseTask(AboutTask, frozen=True, kw_only=True):
    lease_id: str | None = None
    note: str | None = None


class SubmitReport(AboutTask, frozen=True, kw_only=True):
    report: Annotated[str, Meta(description="what you changed, and the commands you ran with their results")]
    lease_id: str | None = None
    commit: Annotated[str, Meta(description="review this commit, not the work tree")] | None = None
    paths: Annotated[tuple[str, ...], Meta(description="review only the changes under these paths")] = ()
    workdir: Workdir | None = None
    base: Annotated[str, Meta(description="an earlier base, if you committed before taking the task")] | None = None
    dispute: Annotated[str, Meta(description="why a check or finding is wrong; asks the person")] | None = None
    duration_minutes: Annotated[int, Meta(ge=1, le=1440)] | None = None


class Judging(AboutTask, frozen=True, kw_only=True):
    round: Annotated[int, Meta(ge=1, description="of the report that you judged")] | None = None
    criteria_version: Annotated[int, Meta(ge=1, description="of the criteria that you judged it by")] | None = None


class Accept(Judging, frozen=True, kw_only=True):
    evidence: str | None = None
    outcome: Annotated[str, Meta(description="accepted, accepted-with-fixes or done-by-user")] = "accepted"
    comment: str | None = None


class RequestRework(Judging, frozen=True):
    reason: str


class MarkFailed(AboutTask, frozen=True):
    reason: str
    lease_id: str | None = None


class DropTask(AboutTask, frozen=True):
    reason: str


class RetryReview(AboutTask, frozen=True):
    pass


class ResolveTask(AboutTask, frozen=True):
    action: Literal["continue", "recheck", "dismiss"]
    comment: str | None = None


class DispatchTask(AboutTask, frozen=True):
    executor: str | None = None


class LinkTasks(Request, frozen=True):
    from_task_id: str
    to_task_id: str
    kind: LinkKind


class Draft(Command, frozen=True):
    request: DraftTask
    namesakes: tuple[str, ...] = ()
    """Stopped tasks of the project with the same slug or title, which the person has yet to answer."""
    recurring_id: str | None = None


class Amend(Command, frozen=True):
    request: AmendTask
    base_commit: str | None = None
    pin: Pin | None = None
    is_same_text: bool = False


class Take(Command, frozen=True):
    executor: str
    lease: Grant
    only_eligible: bool = False
    workdir: str | None = None
    is_workdir_named: bool = False
    base_commit: str | None = None


class TakeForExecutor(Command, frozen=True):
    executor: str
    lease: Grant
    branch: str
    base_commit: str


class Report(Command, frozen=True):
    request: SubmitReport
    pin: Pin | None
    """None when the project is not a git repository, or the caller is about to be refused."""
    pinned_from: datetime
    """The task's `updated_at` when the work was pinned."""
    last_accepted: tuple[str, Pin] | None = None
    """The id and the work of the task that was last accepted in the same work tree."""


class Resolve(Command, frozen=True):
    request: ResolveTask
    successor_id: str
    task_text: str
    report: str


class Tick(Command, frozen=True, kw_only=True):
    """The task's timer went off. It is judged against the state as it is now, so a stale one changes nothing."""

    holder_is_connected: bool
    last_call_at: datetime
    awake_since: datetime
    """When the daemon last started, or the machine last woke."""


class RevokeLease(Command, frozen=True):
    holder_id: str


class StartReview(Command, frozen=True):
    number: int


class FinishReview(Command, frozen=True):
    number: int
    result: ReviewResult
    retry_delay_s: float


class HoldTask(Command, frozen=True):
    """Tell the person why autopilot does not start this task."""

    reason: Reason
    detail: str


class FinishRun(Command, frozen=True):
    run: ExecutorRun
    criteria_version: int
    """As the executor was told them."""
    retry_delay_s: float


class FinishLanding(Command, frozen=True):
    result: LandingResult
    follow_up_id: str
    task_text: str
