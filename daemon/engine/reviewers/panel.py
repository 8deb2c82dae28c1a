"""Asking a panel. A verdict that the job brings from an earlier attempt is not paid for again."""

import anyio
import structlog
from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.caches import key_of
from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.reviewers.reviewers import NoReviewer, Reviewer, choose_reviewers
from verdictd.daemon.engine.run import Run
from verdictd.protocol.review.results import Gate, ReviewResult

log = structlog.get_logger()


async def ask_panel(run: Run, work: Checkout, gate: Gate) -> ReviewResult:
    try:
        panel = await to_thread.run_sync(choose_reviewers, run)
    except NoReviewer as reason:
        return ReviewResult(gate=gate, no_reviewer=str(reason))
    run.port.on_stage("reviewer")
    # The digest is stored, so the files of `copy` stay out of it.
    question = key_of(replace(run.job, partial_panel=None, copied={}), run.config.agents, gate.flags, gate.red_baseline)
    earlier = run.job.partial_panel
    heard = {each.reviewer: each for each in earlier.opinions} if earlier and earlier.question == question else {}

    async def ask(member: Reviewer) -> None:
        opinion = heard[member.name] = await member.judge(run, work, gate)
        log.info("reviewer_finished", reviewer=member.name, verdict=opinion.verdict and opinion.verdict.verdict)

    async with anyio.create_task_group() as group:
        for member in [member for member in panel if member.name not in heard]:
            group.start_soon(ask, member)
    return ReviewResult(gate=gate, opinions=tuple(heard[member.name] for member in panel), question=question)
