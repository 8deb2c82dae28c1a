"""Lands accepted work on its branch: one task at a time in each project, in the order of acceptance."""

from collections.abc import Sequence
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.ports import Backlog, Executors
from verdictd.actors.restarts import keep_running
from verdictd.actors.supervisor import Supervisor
from verdictd.protocol.commands import FinishLanding
from verdictd.protocol.events import Record
from verdictd.protocol.identity import DAEMON, Origin
from verdictd.protocol.runs import LandingResult
from verdictd.protocol.tasks.task import Task

_ORIGIN = Origin(DAEMON, "autopilot")
_RETRY_S = 10
log = structlog.get_logger()


class Lander:
    def __init__(self, supervisor: Supervisor, group: TaskGroup, backlog: Backlog, executors: Executors) -> None:
        self._supervisor, self._group, self._backlog, self._executors = supervisor, group, backlog, executors
        self._woken: dict[str, anyio.Event] = {}
        """Has each project that is being attended to."""
        supervisor.ledger.feed.listen(self._follow)

    def resume(self) -> None:
        self._follow((), self._backlog.owed_landings(None))

    def _follow(self, _records: Sequence[Record], tasks: Sequence[Task]) -> None:
        for task in tasks:
            if task.dispatch.landing == "owed":
                if task.project not in self._woken:
                    self._woken[task.project] = anyio.Event()
                    self._group.start_soon(keep_running, "landing", partial(self._attend, task.project))
                self._woken[task.project].set()

    async def _attend(self, project: str) -> None:
        while owed := self._backlog.owed_landings(project):
            woken = self._woken[project] = anyio.Event()
            if not all([await self._land(task) for task in owed]):
                # Nothing tells the daemon when a branch is no longer checked out.
                with anyio.move_on_after(_RETRY_S):
                    await woken.wait()
        del self._woken[project]

    async def _land(self, task: Task) -> bool:
        """Says whether the landing is over. Landing twice is harmless: the branch itself says what is on it."""
        with structlog.contextvars.bound_contextvars(task_id=task.id):
            try:
                result = await self._executors.land(task)
            except Exception as crash:
                log.exception("landing_crashed")
                result = LandingResult(obstacle="other", detail=f"The landing broke down: {crash!r}")
            ledger = self._supervisor.ledger
            follow_up = (ledger.free_successor_id(task.id), ledger.store.task_text(task.id))

            def breakdown(problem: str) -> FinishLanding:
                return FinishLanding(LandingResult(obstacle="other", detail=problem), *follow_up)

            await self._supervisor.record_result(task.id, FinishLanding(result, *follow_up), _ORIGIN, breakdown)
        return result.obstacle != "checked_out"
