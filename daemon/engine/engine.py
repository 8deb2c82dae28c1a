"""The engine's entry points: a review, the gate alone, an executor's run and a landing."""

import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog
from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.executor.execution import execute
from verdictd.daemon.engine.executor.executors import choose_executor
from verdictd.daemon.engine.gate.gate import run_gate
from verdictd.daemon.engine.landing import commit_onto
from verdictd.daemon.engine.port import JobPort
from verdictd.daemon.engine.reviewers.panel import ask_panel
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.config import Config, Settings
from verdictd.daemon.host.disk import NoRoom, room_in
from verdictd.daemon.host.files import UnsafePath, remove_tree
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.confinement import sandbox_problem
from verdictd.daemon.host.sandbox.network import network_problem
from verdictd.protocol.jobs import ExecutorJob, Job, LandingJob
from verdictd.protocol.review.adr import bearing_on
from verdictd.protocol.review.results import Gate, ReviewResult
from verdictd.protocol.runs import CannotDispatch, ExecutorRun, LandingResult

log = structlog.get_logger()


class Engine:
    """`home` is only the engine's working space: checkouts, workspaces and caches. An empty one will do."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._settings = home, settings
        self._sandbox_works = False
        self._cleaner = ThreadPoolExecutor(1, "cleaner")

    async def review(self, job: Job, port: JobPort) -> ReviewResult:
        """Run the gate and the reviewers. A full disk fails those in any way at all, so it counts as an outage."""
        try:
            async with self._open(await to_thread.run_sync(_with_bearing_adrs, job, port.store), port) as run:
                gate, work = await self._gate(run)
                is_over = gate.returns or gate.cannot_run
                result = await ask_panel(run, work, gate) if work and not is_over else ReviewResult(gate=gate)
        except NoRoom as lack:
            return ReviewResult.missed(str(lack), is_outage=True)
        # Nothing that a command, a diff or a reviewer quoted leaves with a key in it.
        return replace(run.secrets.keys.hide_in(result), policy_version=job.policy_version)

    async def check(self, job: Job, port: JobPort) -> Gate:
        """Run the gate alone."""
        try:
            async with self._open(job, port) as run:
                return run.secrets.keys.hide_in((await self._gate(run))[0])
        except NoRoom as lack:
            return Gate(cannot_run=f"The checks cannot run, as {lack}.")

    async def executor_label(self, name: str) -> str:
        """Say which executor a name stands for here, or raise `CannotDispatch` if none could start."""
        config = self._settings.config
        problem = await self._sandbox_problem(config)
        if problem := problem or (config.sandbox != "off" and await to_thread.run_sync(network_problem)) or None:
            raise CannotDispatch(problem)
        return (await to_thread.run_sync(choose_executor, config, name)).label

    async def execute(self, order: ExecutorJob, port: JobPort) -> ExecutorRun:
        try:
            async with self._open(order.job, port) as run:
                return await execute(order, run)
        except NoRoom as lack:
            return ExecutorRun("outage", f"It could not go on, as {lack}.")
        except CannotDispatch as problem:
            return ExecutorRun("cannot_start", str(problem))

    async def land(self, order: LandingJob, port: JobPort) -> LandingResult:
        """Make the commit in the port's store. Moving the branch to it is left to the caller."""
        return await commit_onto(order, port.store, lambda job: self.check(job, port))

    @asynccontextmanager
    async def _open(self, job: Job, port: JobPort) -> AsyncIterator[Run]:
        with room_in(self._home.root):
            self._home.runs.mkdir(exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self._home.runs, prefix="")).resolve()
        try:
            with room_in(folder):
                yield await to_thread.run_sync(Run, job, port, self._home, self._settings.config, folder)
        finally:
            # Removing a checkout takes as long as making it, and the result need not wait for that.
            self._cleaner.submit(remove_tree, folder.rename(folder.with_suffix(".done")))

    async def _sandbox_problem(self, config: Config) -> str | None:
        """A sandbox that has worked is not probed again."""
        if config.sandbox == "off" or self._sandbox_works:
            return None
        problem = await to_thread.run_sync(sandbox_problem)
        self._sandbox_works = problem is None
        return problem

    async def _gate(self, run: Run) -> tuple[Gate, Checkout | None]:
        if problem := await self._sandbox_problem(run.config):
            return Gate(cannot_run=problem), None
        run.port.on_stage("checkout")
        try:
            work = await Checkout.create(run, "work", run.job.pin.commit)
            gate = await run_gate(run, work)
        except GitError as error:
            return Gate(cannot_run=f"The work cannot be checked out. {error}"), None
        except NoRoom:
            raise
        except (UnsafePath, OSError) as error:
            return Gate(cannot_run=printable(f"The checks cannot run. {error}")), None
        log.info("gate_finished", checks=len(gate.runs), returns=len(gate.returns), flags=len(gate.flags))
        return gate, work


def _with_bearing_adrs(job: Job, store: GitStore) -> Job:
    with suppress(GitError):  # A store that cannot be read fails again at the checkout, which says so.
        if job.adrs:
            changed = store.git.changed_files(job.pin.base, job.pin.commit)
            return replace(job, adrs=bearing_on(job.adrs, changed, job.pin.subfolder))
    return job
