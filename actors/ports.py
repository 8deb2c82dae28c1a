"""What the actors need from the world."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import datetime
from typing import Protocol

from verdictd.protocol.events import AdrEnacted, Record
from verdictd.protocol.review.results import ReviewResult, Stage
from verdictd.protocol.runs import Assignment, ExecutorRun, LandingResult, Spend
from verdictd.protocol.tasks.task import Task


class EventStore(Protocol):
    async def append(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        """Put all of it on disk and set each record's `seq`, or raise the `storage` refusal. Never cancelled."""

    def task(self, task_id: str) -> Task | None: ...

    def task_text(self, task_id: str) -> str: ...

    def history(self, task_id: str) -> list[Record]: ...

    def records_with_key(self, key: str) -> list[Record]: ...

    def registry_records(self) -> list[Record]: ...

    def active_task_ids(self) -> list[str]:
        """Give the tasks that have a timer to set or a review owed."""

    def blocks_transitively(self, blocker_id: str, blocked_id: str) -> bool: ...

    def enactments(self, record: Record) -> list[AdrEnacted]:
        """Apply the rule for ADRs to a record, with the ADRs as they are committed now."""


class Backlog(Protocol):
    """Each list is in the order in which to work it off."""

    def offered(self, project: str, by_agents_too: bool, now: datetime, limit: int) -> list[Task]: ...

    def requested(self, now: datetime) -> list[Task]: ...

    def held_by_executors(self) -> list[Task]: ...

    def owed_landings(self, project: str | None) -> list[Task]: ...

    def on_their_way(self, project: str) -> list[Task]:
        """Give executors' work that is in review or about to land."""

    def next_due(self, now: datetime) -> datetime | None: ...

    def spent(self, project: str, since: datetime) -> Spend: ...


class Executors(Protocol):
    @property
    def running_max(self) -> int:
        """Give the limit for all projects together."""

    @property
    def retry_delay_s(self) -> float: ...

    async def assign(self, task: Task) -> Assignment: ...

    async def execute(self, task: Task, assignment: Assignment, seconds_max: float) -> ExecutorRun:
        """When this returns or is cancelled, every process of the run has been ended."""

    async def land(self, task: Task) -> LandingResult: ...

    async def tidy(self, keep: Collection[str]) -> None:
        """Remove the workspaces that no run will come back to, except those of these tasks."""


ReviewRunner = Callable[[Task, Callable[[Stage], None]], Awaitable[ReviewResult]]
"""When it returns or is cancelled, every process of the review has been ended."""
