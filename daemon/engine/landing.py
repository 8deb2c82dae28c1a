"""Putting one task's accepted work on the branch."""

from collections.abc import Awaitable, Callable

from anyio import to_thread

from verdictd.daemon.host.git.branch import TASK_TRAILER, Branch, Conflict
from verdictd.daemon.host.plaintext import visible
from verdictd.protocol.events import VerdictRecorded
from verdictd.protocol.review.results import Gate, Pin
from verdictd.protocol.runs import LandingResult
from verdictd.protocol.tasks.task import Task


async def land(
    branch: Branch,
    task: Task,
    verdict: VerdictRecorded,
    check: Callable[[Pin], Awaitable[Gate]],
    answered_flags: set[str],
) -> LandingResult:
    assert task.pin
    while True:
        tip, work = await to_thread.run_sync(branch.tip), task.pin
        if tip and (commit := await to_thread.run_sync(branch.commit_of, task.id, tip, work.base)):
            return LandingResult(commit=commit)
        if place := await to_thread.run_sync(branch.checked_out_in):
            detail = (
                f"`{branch.name}` is checked out in {place}. The work lands by itself once you switch away from it."
            )
            return LandingResult(obstacle="checked_out", detail=detail)
        # A branch that was deleted, or never made, starts from HEAD: not from whatever this work was based on.
        onto = tip or await to_thread.run_sync(branch.repository.head) or work.base
        if onto != work.base:
            try:
                work = await to_thread.run_sync(branch.merged, work, onto, task.id)
            except Conflict as paths:
                return LandingResult(obstacle="clash", detail=f"It conflicts with `{branch.name}` in: {paths}")
            if not work.is_empty and (obstacle := _obstacle(await check(work), branch.name, answered_flags)):
                return obstacle
        if commit := await to_thread.run_sync(branch.advance, tip, work, _message(task, verdict)):
            return LandingResult(commit=commit)


def _obstacle(gate: Gate, branch: str, answered_flags: set[str]) -> LandingResult | None:
    if gate.returns:
        return LandingResult(obstacle="clash", detail="\n".join([f"Merged onto `{branch}`, it is red.", *gate.returns]))
    if problem := gate.cannot_run or "\n".join(gate.red_baseline):
        return LandingResult(
            obstacle="other", detail=f"Merged onto `{branch}`, it cannot be shown to be green. {problem}"
        )
    if flags := [flag.text for flag in gate.flags if flag.text not in answered_flags]:
        return LandingResult(
            obstacle="clash", detail="\n".join([f"Merged onto `{branch}`, it raises new flags.", *flags])
        )
    return None


def _message(task: Task, verdict: VerdictRecorded) -> str:
    """Each value is one line, so that no text of an agent's can pass for a trailer."""
    trailers = {
        "Verdictd-Verdict": f"{verdict.verdict} (round {verdict.round})",
        "Verdictd-Reviewer": verdict.reviewer,
        "Verdictd-Executor": task.executor or "",
    }
    subject, *lines = (visible(" ".join(text.split())) for text in (task.title, *map(": ".join, trailers.items())))
    return "\n".join([subject, "", f"{TASK_TRAILER}: {task.id}", *lines, ""])
