"""Reporting work, and waiting for its verdict."""

from typing import Annotated, Any

import anyio
from msgspec import Meta

from verdictd.actors.ledger import Outcome
from verdictd.actors.reviews import Reviews
from verdictd.daemon.host.home import Home
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, clip, wire_size
from verdictd.daemon.mcp.tool import answer_with_task, reads, writes
from verdictd.daemon.mcp.views import compact_task
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.pinning import pin_and_report
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import LateReportRefused, VerdictRecorded
from verdictd.protocol.limits import WAIT_S_MAX
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.leases import standing
from verdictd.protocol.tasks.task import Status, Task

_VERDICT_FIELDS = ("verdict", "evidence", "architecture", "findings", "reviewer", "round", "held_for", "commit", "base")
_ADVICE = {
    Status.DRAFT: "Nobody has taken it yet.",
    Status.DELEGATED: "It has not been reported yet.",
    Status.REPORTED: "The review is not over, so the work is not done. Call wait_for_task again.",
    Status.REWORK: "It was returned. Take it again with delegate, fix the verdict's findings, and submit_report.",
    Status.ACCEPTED: "It is done.",
    Status.FAILED: "It is closed and was not done. Tell the person.",
    Status.DROPPED: "It is closed and was not done.",
}


class WaitForTask(cmd.AboutTask, frozen=True):
    timeout_s: Annotated[float, Meta(ge=0, description=f"at most {WAIT_S_MAX}")] = 45


def _answer_unless_late(call: Call, outcome: Outcome) -> dict[str, Any]:
    first = outcome.records[0]
    if isinstance(first.event, LateReportRefused):
        is_ours = outcome.task and standing(outcome.task, call.caller.actor, None) == "latest"
        problem = f"That lease on {first.task_id} ended and it has been taken since. Your text was kept as a note."
        if is_ours:
            newest = Step("go on with the newest lease, if you took it again yourself", passing=("lease_id",))
            raise Refused("lease_held", f"{problem} If another holds it now, stop work on it.", newest)
        raise Refused("lease_held", f"{problem} Stop work on it.")
    assert outcome.task
    if withheld := outcome.task.work.pin and outcome.task.work.pin.withheld:
        call.notices.append(
            f"Left out as secrets or nested repositories: {', '.join(withheld)[:500]}. "
            "`git add` any that belong to the work."
        )
    return answer_with_task(call, outcome) | {"advice": _advice(outcome.task)}


@writes(answer=_answer_unless_late)
async def submit_report(call: Call, request: cmd.SubmitReport, home: Home) -> Outcome:
    """Hand in the work of a task that you hold. The work tree is snapshotted, uncommitted files included, then
    checked and reviewed. It is not done yet. Next: wait_for_task. If it cannot be done, use mark_failed."""
    return await pin_and_report(call, home, request)


@writes(answer=_answer_unless_late)
async def mark_failed(call: Call, request: cmd.MarkFailed) -> Outcome:
    """Give up on a task that you hold, saying why. It closes and the person is asked. This is far better than
    a false report."""
    return await call.ask(request.task_id, request)


@reads()
async def wait_for_task(call: Call, request: WaitForTask, reviews: Reviews) -> dict[str, Any]:
    """Wait until a task is closed, returned or needs the person. Gives the latest `verdict` and `advice`.
    While it is still in review, call again."""
    task = call.task(request.task_id)
    with anyio.move_on_after(min(request.timeout_s, WAIT_S_MAX)):
        while not (task.is_closed or task.status is Status.REWORK or task.needs_user):
            await call.ledger.feed.wait_for_change(task.id)
            task = call.task(task.id)
    answer = compact_task(task) | {"verdict": None, "advice": _advice(task)}
    if progress := reviews.progress(task.id):
        answer["stage"], answer["queue_position"] = progress
    if verdict := call.journal.latest(task.id, VerdictRecorded):
        shown = {field: getattr(verdict, field) for field in _VERDICT_FIELDS}
        # An `accept` that does not stand must not read as one.
        shown |= {"verdict": "held", "reviewer_said": verdict.verdict} if verdict.held_for else {}
        answer["verdict"] = clip(shown, BODY_BYTES_MAX - wire_size(answer), "get_artifact has the acceptance note")
    return answer


def _advice(task: Task) -> str:
    if task.needs_user:
        return "It waits for the person, and is not done. Stop, and tell them what `inbox` says."
    if task.links.successor:
        return f"It is closed, and {task.links.successor} continues it."
    return _ADVICE[task.status]
