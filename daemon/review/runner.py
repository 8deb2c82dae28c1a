"""One review from end to end: checkout, gate, reviewers, cleanup."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import structlog
from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.config import Config
from verdictd.daemon.home import Home
from verdictd.daemon.review.checkout import Checkout, Run
from verdictd.daemon.review.gate import run_gate
from verdictd.daemon.review.git import GitError
from verdictd.daemon.review.leftovers import remove_tree
from verdictd.daemon.review.reviewers import NoReviewer, Reviewer, choose_reviewers
from verdictd.daemon.review.sandbox import sandbox_problem
from verdictd.protocol.review import Gate, Opinion, ReviewJob, ReviewResult, Stage

log = structlog.get_logger()


class LocalRunner:
    def __init__(self, home: Home, config: Callable[[], Config]) -> None:
        self._home = home
        self._config = config
        self._sandbox_works = False

    async def run(self, job: ReviewJob, on_stage: Callable[[Stage], None]) -> ReviewResult:
        async with self.open_run(job) as run:
            result = await self._review(run, on_stage)
        return replace(result, policy_version=job.policy_version)

    @asynccontextmanager
    async def open_run(self, job: ReviewJob) -> AsyncIterator[Run]:
        home = self._home
        for folder in (home.runs, home.run_logs):
            folder.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=home.runs, prefix=""))
        try:
            with home.run_log(job.task_id).open("wb", buffering=0) as run_log:
                yield Run(job, home, self._config(), folder, run_log)
        finally:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(remove_tree, folder)

    async def _review(self, run: Run, on_stage: Callable[[Stage], None]) -> ReviewResult:
        if run.config.sandbox != "off" and not self._sandbox_works:
            if problem := await to_thread.run_sync(sandbox_problem):
                return ReviewResult(gate=Gate(cannot_run=problem))
            self._sandbox_works = True
        on_stage("checkout")
        try:
            work = await Checkout.create(run, "work", run.job.pin.commit)
            gate = await run_gate(run, work, on_stage)
        except GitError as error:
            return ReviewResult(gate=Gate(cannot_run=f"The work cannot be checked out. {error}"))
        log.info("gate_finished", checks=len(gate.runs), returns=len(gate.returns), flags=len(gate.flags))
        if gate.returns or gate.cannot_run:
            return ReviewResult(gate=gate)
        try:
            panel = choose_reviewers(run)
        except NoReviewer as reason:
            return ReviewResult(gate=gate, no_reviewer=str(reason))
        on_stage("reviewer")
        return ReviewResult(gate=gate, opinions=await _hear(panel, run, work, gate))


async def _hear(panel: list[Reviewer], run: Run, work: Checkout, gate: Gate) -> tuple[Opinion, ...]:
    opinions: dict[int, Opinion] = {}

    async def hear(seat: int) -> None:
        opinion = opinions[seat] = await panel[seat].judge(run, work, gate)
        log.info("reviewer_finished", reviewer=opinion.reviewer, verdict=opinion.verdict and opinion.verdict.verdict)

    async with anyio.create_task_group() as group:
        for seat in range(len(panel)):
            group.start_soon(hear, seat)
    return tuple(opinions[seat] for seat in range(len(panel)))
