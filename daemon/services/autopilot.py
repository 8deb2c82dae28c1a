"""Autopilot's work on this machine, behind the dispatcher's and the lander's port."""

from collections.abc import Collection
from functools import partial

from anyio import to_thread

from verdictd.actors.ports import CannotDispatch
from verdictd.daemon.engine.executor.execution import LocalAssignment
from verdictd.daemon.engine.executor.workspace import folder_of
from verdictd.daemon.engine.landing import land
from verdictd.daemon.host.git.branch import Branch
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.sandbox.leftovers import remove_tree
from verdictd.daemon.host.sandbox.network import network_problem
from verdictd.daemon.main.wiring import App
from verdictd.daemon.services.jobs import review_job
from verdictd.protocol.autopilot.mandate import is_held_back
from verdictd.protocol.events import PersonNeeded, VerdictRecorded
from verdictd.protocol.review.results import Gate, Pin
from verdictd.protocol.runs import LandingResult
from verdictd.protocol.tasks.task import Task


class LocalWorkshop:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def executors_max(self) -> int:
        return self._app.config.dispatch.concurrency

    @property
    def retry_delay_s(self) -> float:
        return self._app.config.review.retry_delay_s

    async def assign(self, task: Task) -> LocalAssignment:
        if problem := await self._app.runner.sandbox_problem(self._app.config):
            raise CannotDispatch(problem)
        if self._app.config.sandbox != "off" and (problem := network_problem()):
            raise CannotDispatch(problem)
        try:
            return await to_thread.run_sync(LocalAssignment.of, self._app, task)
        except (GitError, OSError) as error:
            raise CannotDispatch(printable(f"The repository cannot be read. {error}")) from None

    async def land(self, task: Task) -> LandingResult:
        verdict, project = self._app.journal.latest(task.id, VerdictRecorded), self._app.registry.project(task.project)
        assert verdict and task.dispatch.branch
        try:
            branch = await to_thread.run_sync(Branch.of, self._app.home, project, task.dispatch.branch)
            return await land(branch, task, verdict, partial(self._check, task), self._answered_flags(task))
        except (CannotDispatch, GitError, OSError) as error:
            return LandingResult(obstacle="other", detail=printable(f"It could not be landed. {error}"))

    async def tidy(self, keep: Collection[str]) -> None:
        home = self._app.home
        busy = {folder_of(home, task_id) for task_id in keep}
        for folder in set(home.workspaces.glob("*")) - busy:
            name = folder / "task"
            task = self._app.journal.task(name.read_text(encoding="utf-8")) if name.exists() else None
            if task is None or task.is_closed or task.dispatch.branch is None or is_held_back(task):
                await to_thread.run_sync(remove_tree, folder)

    def _answered_flags(self, task: Task) -> set[str]:
        events = (record.event for record in self._app.journal.history(task.id))
        gates = [event.gate for event in events if isinstance(event, VerdictRecorded | PersonNeeded) and event.gate]
        return {flag.text for gate in gates[-1:] for flag in gate.flags}

    async def _check(self, task: Task, merged: Pin) -> Gate:
        app = self._app
        async with app.reviews.slots:
            return await app.runner.run_checks(review_job(app.journal, app.registry, task, merged), lambda stage: None)
