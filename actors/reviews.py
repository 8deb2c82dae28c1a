"""Runs each review that is owed, a few at a time and in order.

It follows the tasks' state rather than their events, so starting, voiding and resuming are one rule:
the review that runs is the one that the task is owed now.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.ports import ReviewRunner
from verdictd.actors.supervisor import Supervisor
from verdictd.protocol.commands import FinishReview, StartReview
from verdictd.protocol.events import Record
from verdictd.protocol.identity import REVIEW
from verdictd.protocol.review.results import ReviewResult, Stage
from verdictd.protocol.tasks.task import Task

log = structlog.get_logger()


@dataclass(eq=False)
class _ActiveReview:
    task: Task
    stage: Stage = "waiting"
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Reviews:
    def __init__(
        self, supervisor: Supervisor, group: TaskGroup, runner: ReviewRunner, concurrency: int, retry_delay_s: float
    ) -> None:
        self.slots = anyio.CapacityLimiter(concurrency)
        self.retry_delay_s = retry_delay_s
        self._supervisor, self._group, self._runner = supervisor, group, runner
        self._runs: dict[str, _ActiveReview] = {}
        self._queue: list[_ActiveReview] = []
        supervisor.ledger.feed.listen(self._follow)

    def resume(self) -> None:
        store = self._supervisor.ledger.store
        self._follow((), [task for task_id in store.active_task_ids() if (task := store.task(task_id))])

    def progress(self, task_id: str) -> tuple[Stage, int | None] | None:
        """The stage of a task's review, and its place in the queue, from 1, while it is in it."""
        if run := self._runs.get(task_id):
            return run.stage, self._queue.index(run) + 1 if run in self._queue else None
        return None

    def _follow(self, _records: Sequence[Record], tasks: Sequence[Task]) -> None:
        for task in tasks:
            run = self._runs.get(task.id)
            if run and (task.review.owed is None or task.review.number != run.task.review.number):
                self._runs.pop(task.id).scope.cancel()
            if task.review.owed and task.id not in self._runs:
                self._runs[task.id] = _ActiveReview(task)
                self._group.start_soon(self._conduct, self._runs[task.id])

    async def _conduct(self, run: _ActiveReview) -> None:
        task, record = run.task, self._supervisor.record_result

        def breakdown(problem: str) -> FinishReview:
            return FinishReview(task.review.number, ReviewResult.missed(problem), self.retry_delay_s)

        with run.scope, structlog.contextvars.bound_contextvars(task_id=task.id, round=task.work.round):
            if due := task.review.owed and task.review.owed.not_before:
                await anyio.sleep(max(0, (due - self._supervisor.ledger.clock.now()).total_seconds()))
            await self._wait_for_slot(run)
            try:
                await record(task.id, StartReview(task.review.number), REVIEW, breakdown)
                result = await self._review(run)
            finally:
                self.slots.release()
            await record(task.id, FinishReview(task.review.number, result, self.retry_delay_s), REVIEW, breakdown)

    async def _wait_for_slot(self, run: _ActiveReview) -> None:
        run.stage = "queued"
        self._queue.append(run)
        try:
            await self.slots.acquire()
        finally:
            self._queue.remove(run)

    async def _review(self, run: _ActiveReview) -> ReviewResult:
        def enter(stage: Stage) -> None:
            run.stage = stage
            log.info("review_step", stage=stage)

        try:
            return await self._runner(run.task, enter)
        except Exception as crash:
            log.exception("review_crashed")
            return ReviewResult.missed(f"the review broke down: {crash!r}")
