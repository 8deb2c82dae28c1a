"""What the actors need from the world."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Protocol

from verdictd.protocol.events import Record
from verdictd.protocol.review import ReviewJob, ReviewResult, Stage
from verdictd.protocol.task import Task


class Store(Protocol):
    async def append(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        """Put all of it on disk and set each record's `seq`, or raise the `storage` refusal. Never cancelled."""

    def task(self, task_id: str) -> Task | None: ...

    def history(self, task_id: str) -> list[Record]: ...

    def records_with_key(self, key: str) -> list[Record]: ...

    def registry_records(self) -> list[Record]: ...

    def active_task_ids(self) -> list[str]:
        """The tasks that have a timer to set or a review owed."""

    def blocks_transitively(self, blocker_id: str, blocked_id: str) -> bool: ...


class Clock(Protocol):
    def now(self) -> datetime: ...

    def awake_since(self) -> datetime:
        """When the daemon started, or the machine last woke from sleep."""


class ReviewRunner(Protocol):
    async def run(self, job: ReviewJob, on_stage: Callable[[Stage], None]) -> ReviewResult:
        """When this returns or is cancelled, every process of the run has been ended."""
