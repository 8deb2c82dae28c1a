"""Lands accepted work on its branch: one task at a time in each project, in the order of acceptance."""

from collections.abc import Sequence

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.ports import Backlog, Workshop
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
    def __init__(self, supervisor: Supervisor, group: TaskGroup, backlog: Backlog, workshop: Workshop) -> None:
        self._supervisor, self._group, self._backlog, self._workshop = supervisor, group, backlog, workshop
        self._woken: dict[str, anyio.Event] = {}
        """Has each project that is being attended to."""

    def start(self) -> None:
        self._supervisor.ledger.feed.listen(self._follow)
        self._follow((), self._backlog.owed_landings(None))

    def _follow(self, _records: Sequence[Record], tasks: Sequence[Task]) -> None:
        for task in tasks:
            if task.dispatch.landing == "owed":
                if task.project not in self._woken:
                    self._woken[task.project] = anyio.Event()
                    self._group.start_soon(self._attend, task.project)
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
        """False if it is still owed. Landing twice is harmless: the branch itself says what is on it."""
        with structlog.contextvars.bound_contextvars(task_id=task.id):
            try:
                result = await self._workshop.land(task)
            except Exception as crash:
                log.exception("landing_crashed")
                result = LandingResult(obstacle="other", detail=f"The landing broke down: {crash!r}")
            finish = FinishLanding(
                result, self._supervisor.ledger.free_successor_id(task.id), self._backlog.text(task.id)
            )
            try:
                await self._supervisor.ask(task.id, finish, _ORIGIN)
            except Exception as error:
                log.warning("landing_not_recorded", error=repr(error))
                return False
        return result.obstacle != "checked_out"
