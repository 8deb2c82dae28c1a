"""Autopilot's work on this machine, behind the dispatcher's and the lander's port."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from anyio import to_thread
from msgspec.structs import replace

from verdictd.actors.ports import CannotDispatch
from verdictd.daemon.app import App
from verdictd.daemon.autopilot.branch import Branch
from verdictd.daemon.autopilot.brief import write_brief
from verdictd.daemon.autopilot.executors import Executor, choose_executor, run_executor
from verdictd.daemon.autopilot.landing import land
from verdictd.daemon.autopilot.workspace import Workspace, base_of, folder_of
from verdictd.daemon.review.checkout import Run
from verdictd.daemon.review.confinement.environment import Secrets
from verdictd.daemon.review.confinement.leftovers import remove_tree
from verdictd.daemon.review.confinement.sandbox import sandbox_problem
from verdictd.daemon.review.confinement.untrusted import UnsafePath
from verdictd.daemon.review.jobs import review_job
from verdictd.daemon.review.repository.git import GitError, printable
from verdictd.daemon.review.repository.pinning import pin_work
from verdictd.daemon.review.repository.store import Store
from verdictd.daemon.review.repository.worktree import WorkTree
from verdictd.protocol.autopilot import ExecutorRun, LandingResult
from verdictd.protocol.commands import SubmitReport
from verdictd.protocol.comparison import quote
from verdictd.protocol.events import PersonNeeded, VerdictRecorded
from verdictd.protocol.mandate import is_held_back
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review import Gate, Pin
from verdictd.protocol.task import Task


class LocalWorkshop:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def executors_max(self) -> int:
        return self._app.config.dispatch.concurrency

    @property
    def retry_delay_s(self) -> float:
        return self._app.config.review.retry_delay_s

    async def starting_point(self, task: Task) -> tuple[str, str]:
        def find() -> tuple[str, str]:
            executor = self._executor(task)
            if self._app.config.sandbox != "off" and (problem := sandbox_problem()):
                raise CannotDispatch(problem)
            branch = self._branch(task, self._app.registry.policy(task.project).policy.dispatch.branch)
            # Another author's work is a snapshot of the person's tree, and is none of the executor's business.
            if task.pin and task.dispatch.branch:
                return executor.label, task.pin.base
            if task.base_commit and base_of(folder_of(self._app.home, task.id)) == task.base_commit:
                return executor.label, task.base_commit
            start = branch.repository.commit(task.base) if task.base else branch.tip() or branch.repository.head()
            return executor.label, branch.start_at(start, task.id).base

        try:
            return await to_thread.run_sync(find)
        except (GitError, OSError) as error:
            raise CannotDispatch(printable(f"The repository cannot be read. {error}")) from None

    async def execute(self, task: Task, seconds_max: float) -> ExecutorRun:
        app = self._app
        assert task.dispatch.branch and task.base_commit
        executor = await to_thread.run_sync(self._executor, task)
        branch = await to_thread.run_sync(self._branch, task, task.dispatch.branch)
        start = task.pin or await to_thread.run_sync(branch.start_at, task.base_commit, task.id)
        job = review_job(app.journal, app.registry, task, start)
        unlanded = task.dispatch.follows_up and app.journal.task(task.dispatch.follows_up)
        earlier_commit = unlanded.pin.commit if unlanded and unlanded.pin else None
        async with app.runner.open_run(job) as run:
            workspace = Workspace(run)
            if failed := await workspace.make(earlier_commit):
                problem = f"The setup fails on {task.base_commit[:12]}. {quote(failed)}"
                if task.base:  # That is this task's trouble alone.
                    return ExecutorRun("crashed", problem)
                raise CannotDispatch(problem)
            brief = await write_brief(app, job, earlier_commit)
            await to_thread.run_sync(workspace.hand_over)
            result, secrets = await run_executor(executor, run, workspace, brief, seconds_max)
            if result.ending != "answered":
                return result
            try:
                work = await to_thread.run_sync(workspace.take_back)
                pin = await pin_work(app.home, task, work, SubmitReport(task.id, report=result.text))
                await to_thread.run_sync(_refuse_secrets, run, pin, secrets)
            except (Refused, UnsafePath, GitError, OSError) as error:
                await to_thread.run_sync(remove_tree, workspace.folder)
                return replace(result, ending="crashed", text=printable(f"Its work could not be pinned. {error}"))
        # The review brings the files of `copy` from there, and must get none from the executor.
        return replace(result, pin=replace(pin, workdir=str(branch.repository.top)))

    async def land(self, task: Task) -> LandingResult:
        verdict = self._app.journal.latest(task.id, VerdictRecorded)
        assert verdict and task.dispatch.branch
        try:
            branch = await to_thread.run_sync(self._branch, task, task.dispatch.branch)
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

    def _executor(self, task: Task) -> Executor:
        policy = self._app.registry.policy(task.project).policy.dispatch
        return choose_executor(self._app.config, task.dispatch.requested_executor or policy.executor or "auto")

    def _branch(self, task: Task, name: str) -> Branch:
        root = self._app.registry.project(task.project).root_path
        if (repository := WorkTree.at(Path(root))) is None:
            raise CannotDispatch(f"{root} is not a git repository, so there is no branch to work from.")
        return Branch(name, repository, Store(self._app.home, task.project))


def _refuse_secrets(run: Run, pin: Pin, secrets: Secrets) -> None:
    if secrets.bytes_max:
        run.store.write_diff(pin.base, pin.commit, patch := run.folder / "work.diff")
        with patch.open("rb") as lines:
            if any(line.startswith(b"+") and secrets.pattern.search(line) for line in lines):
                raise Refused(
                    "policy", "It holds a key or a token from the environment, which must not be reviewed or land."
                )
