"""One run of an executor: what it starts from, and the work that it leaves."""

from dataclasses import dataclass
from typing import Self

from anyio import to_thread
from msgspec.structs import replace

from verdictd.actors.ports import CannotDispatch
from verdictd.daemon.autopilot.brief import write_brief
from verdictd.daemon.engine.executor.executors import Executor, choose_executor, run_executor
from verdictd.daemon.engine.executor.workspace import Workspace, base_of, folder_of
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.disk import NoRoom
from verdictd.daemon.host.files import UnsafePath
from verdictd.daemon.host.git.branch import Branch
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.sandbox.leftovers import remove_tree
from verdictd.daemon.main.wiring import App
from verdictd.daemon.services.jobs import review_job
from verdictd.daemon.services.pinning import pin_work
from verdictd.protocol.commands import SubmitReport
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.comparison import listed, quote
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import ExecutorRun
from verdictd.protocol.tasks.task import Task


@dataclass(frozen=True)
class LocalAssignment:
    _app: App
    _executor: Executor
    _branch: Branch
    _start: Pin

    @classmethod
    def of(cls, app: App, task: Task) -> Self:
        """It blocks, as it asks git."""
        policy = app.registry.policy(task.project).policy.dispatch
        executor = choose_executor(app.config, task.dispatch.requested_executor or policy.executor or "auto")
        branch = Branch.of(app.home, app.registry.project(task.project), policy.branch)
        # Another author's work is a snapshot of the person's tree, and is none of the executor's business.
        if task.pin and task.dispatch.branch:
            return cls(app, executor, branch, task.pin)
        if task.base_commit and base_of(folder_of(app.home, task.id)) == task.base_commit:
            commit = task.base_commit
        else:
            commit = branch.repository.commit(task.base) if task.base else branch.tip() or branch.repository.head()
        return cls(app, executor, branch, branch.start_at(commit, task.id))

    @property
    def executor(self) -> str:
        return self._executor.label

    @property
    def branch(self) -> str:
        return self._branch.name

    @property
    def base(self) -> str:
        return self._start.base

    async def execute(self, task: Task, seconds_max: float) -> ExecutorRun:
        try:
            return await self._execute(task, seconds_max)
        except NoRoom as lack:
            return ExecutorRun("outage", f"It could not go on, as {lack}.")

    async def _execute(self, task: Task, seconds_max: float) -> ExecutorRun:
        app = self._app
        job = review_job(app.journal, app.registry, task, self._start)
        unlanded = task.dispatch.follows_up and app.journal.task(task.dispatch.follows_up)
        earlier_commit = unlanded.pin.commit if unlanded and unlanded.pin else None
        async with app.runner.open_run(job) as run:
            workspace = Workspace(run)
            if failed := await workspace.make(earlier_commit):
                problem = " ".join(
                    filter(None, [f"The setup fails on {self.base[:12]}.", run.port_advice(), quote(failed)])
                )
                if task.base:  # That is this task's trouble alone.
                    return ExecutorRun("crashed", problem)
                raise CannotDispatch(problem)
            brief = await write_brief(app, job, earlier_commit)
            await to_thread.run_sync(workspace.hand_over)
            result = await run_executor(self._executor, run, workspace, brief, seconds_max)
            if result.ending != "answered":
                return result
            try:
                work = await to_thread.run_sync(workspace.take_back)
                pin = await pin_work(app.home, task, work, SubmitReport(task.id, report=result.text))
                await to_thread.run_sync(_refuse_secrets, run, pin)
            except (Refused, UnsafePath, GitError, OSError) as error:
                await to_thread.run_sync(remove_tree, workspace.folder)
                return replace(
                    result,
                    ending="crashed",
                    text=run.secrets.hide_text(printable(f"Its work could not be pinned. {error}")),
                )
        # The review brings the files of `copy` from there, and must get none from the executor.
        return replace(result, pin=replace(pin, workdir=str(self._branch.repository.top)))


def _refuse_secrets(run: Run, pin: Pin) -> None:
    if sources := run.secrets_in(pin):
        raise Refused(
            "policy", f"It holds a key or a private file, which must not land. That is from: {listed(sources)}."
        )
