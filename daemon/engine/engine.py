"""One review from end to end: checkout, gate, reviewers, cleanup."""

import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog
from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.caches import keep_newest
from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.gate.gate import run_gate
from verdictd.daemon.engine.reviewers.panel import Hearings
from verdictd.daemon.engine.reviewers.reviewers import NoReviewer, choose_reviewers
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.config import Config
from verdictd.daemon.host.disk import NoRoom, room_in
from verdictd.daemon.host.files import UnsafePath
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.confinement import sandbox_problem
from verdictd.daemon.host.sandbox.leftovers import remove_tree
from verdictd.protocol.review.adr import bearing_on
from verdictd.protocol.review.results import Gate, Job, Opinion, ReviewResult, Stage

log = structlog.get_logger()

_RUN_LOGS_MAX = 200


class LocalRunner:
    def __init__(self, home: Home, config: Callable[[], Config]) -> None:
        self._home = home
        self._config = config
        self._sandbox_works = False
        self._hearings = Hearings()
        self._cleaner = ThreadPoolExecutor(1, "cleaner")

    async def run(self, job: Job, on_stage: Callable[[Stage], None]) -> ReviewResult:
        """A full disk fails checks and reviewers in any way at all, so it is an outage and never a result."""
        try:
            with room_in(self._home.root):
                return await self._run(job, on_stage)
        except NoRoom as lack:
            return ReviewResult(opinions=(Opinion(reviewer="verdictd", problem=str(lack), is_outage=True),))

    async def _run(self, job: Job, on_stage: Callable[[Stage], None]) -> ReviewResult:
        if job.adrs:
            # A store that cannot be read fails again at the checkout, which says so.
            with suppress(GitError):
                store, pin = GitStore(self._home, job.project), job.pin
                changed = await to_thread.run_sync(store.changed_files, pin.base, pin.commit)
                job = replace(job, adrs=await to_thread.run_sync(bearing_on, job.adrs, changed, pin.subfolder))
        async with self.open_run(job) as run:
            with room_in(run.folder):  # Again, since removing the checkout makes room.
                result = await self._review(run, on_stage)
            # Nothing that a command, a diff or a reviewer quoted reaches the journal with a key in it.
            result = run.secrets.keys.hide_in(result)
        return replace(result, policy_version=job.policy_version)

    async def run_checks(self, job: Job, on_stage: Callable[[Stage], None]) -> Gate:
        """The gate alone, with no reviewer."""
        async with self.open_run(job) as run:
            try:
                return run.secrets.keys.hide_in((await self._gate(run, on_stage))[0])
            except NoRoom as lack:
                return Gate(cannot_run=f"The checks cannot run, as {lack}.")

    @asynccontextmanager
    async def open_run(self, job: Job) -> AsyncIterator[Run]:
        home = self._home
        for folder in (home.runs, home.run_logs):
            folder.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=home.runs, prefix="")).resolve()
        try:
            with home.run_log(job.task_id).open("wb", buffering=0) as run_log:
                run = Run(job, home, self._config(), folder, run_log)
                await to_thread.run_sync(lambda: run.secrets)  # It reads files, so it is not left to the event loop.
                yield run
        finally:
            # Removing a checkout takes as long as making it, and the verdict need not wait for that.
            self._cleaner.submit(_clean_up, home, folder.rename(folder.with_suffix(".done")))

    async def sandbox_problem(self, config: Config) -> str | None:
        """A sandbox that has worked is not probed again."""
        if config.sandbox == "off" or self._sandbox_works:
            return None
        problem = await to_thread.run_sync(sandbox_problem)
        self._sandbox_works = problem is None
        return problem

    async def _gate(self, run: Run, on_stage: Callable[[Stage], None]) -> tuple[Gate, Checkout | None]:
        if problem := await self.sandbox_problem(run.config):
            return Gate(cannot_run=problem), None
        on_stage("checkout")
        try:
            work = await Checkout.create(run, "work", run.job.pin.commit)
            gate = await run_gate(run, work, on_stage)
        except GitError as error:
            return Gate(cannot_run=f"The work cannot be checked out. {error}"), None
        except NoRoom:
            raise
        except (UnsafePath, OSError) as error:
            return Gate(cannot_run=printable(f"The checks cannot run. {error}")), None
        log.info("gate_finished", checks=len(gate.runs), returns=len(gate.returns), flags=len(gate.flags))
        return gate, work

    async def _review(self, run: Run, on_stage: Callable[[Stage], None]) -> ReviewResult:
        gate, work = await self._gate(run, on_stage)
        if work is None or gate.returns or gate.cannot_run:
            return ReviewResult(gate=gate)
        try:
            panel = choose_reviewers(run)
        except NoReviewer as reason:
            return ReviewResult(gate=gate, no_reviewer=str(reason))
        on_stage("reviewer")
        return ReviewResult(gate=gate, opinions=await self._hearings.hear(panel, run, work, gate))


def _clean_up(home: Home, folder: Path) -> None:
    remove_tree(folder)
    keep_newest(home.run_logs, _RUN_LOGS_MAX)
