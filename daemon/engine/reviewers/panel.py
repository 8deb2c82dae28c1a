"""Asking a panel. While a review is retried for one member's sake, the others' verdicts are not paid for again."""

import anyio
import structlog
from msgspec.structs import replace

from verdictd.daemon.engine.caches import key_of
from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.reviewers.reviewers import Reviewer
from verdictd.daemon.engine.run import Run
from verdictd.protocol.review.judgement import Missed, judge
from verdictd.protocol.review.results import Gate, Opinion, ReviewResult

_UNFINISHED_MAX = 100
log = structlog.get_logger()


class Hearings:
    def __init__(self) -> None:
        self._unfinished: dict[str, dict[str, Opinion]] = {}
        """The verdicts so far, by reviewer, under a digest of all that they were about."""

    async def hear(self, panel: list[Reviewer], run: Run, work: Checkout, gate: Gate) -> tuple[Opinion, ...]:
        question = key_of(run.job, run.config.agents, gate.flags, gate.red_baseline)
        heard = self._unfinished.pop(question, {})

        async def ask(member: Reviewer) -> None:
            opinion = heard[member.name] = await member.judge(run, work, gate)
            log.info("reviewer_finished", reviewer=member.name, verdict=opinion.verdict and opinion.verdict.verdict)

        async with anyio.create_task_group() as group:
            for member in [member for member in panel if member.name not in heard]:
                group.start_soon(ask, member)
        opinions = tuple(heard[member.name] for member in panel)
        if isinstance(judge(ReviewResult(gate=gate, opinions=opinions)), Missed):
            self._keep(question, opinions)
        return opinions

    def _keep(self, question: str, opinions: tuple[Opinion, ...]) -> None:
        # Without their usage, which is recorded with this attempt.
        self._unfinished[question] = {each.reviewer: replace(each, usage=None) for each in opinions if each.verdict}
        if len(self._unfinished) > _UNFINISHED_MAX:
            del self._unfinished[next(iter(self._unfinished))]
