"""Reporting work, and waiting for its verdict."""

from typing import Annotated, Any

import anyio
from msgspec import Meta

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, clip, wire_size
from verdictd.daemon.mcp.tool import Call, answer_with_task, reads, writes
from verdictd.daemon.mcp.views import compact_task
from verdictd.daemon.services.pinning import find_work, pin_work
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import LateReportRefused, VerdictRecorded
from verdictd.protocol.limits import WAIT_S_MAX
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Pin
from verdictd.protocol.tasks.leases import standing
from verdictd.protocol.tasks.reports import may_report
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
        step = "If you took it again yourself, pass the newest `lease_id`. Otherwise stop" if is_ours else "Stop"
        raise Refused(
            "lease_held",
            f"That lease on {first.task_id} ended and it has been taken since. "
            f"Your text was kept as a note. {step} work on it.",
        )
    assert outcome.task
    if withheld := outcome.task.pin and outcome.task.pin.withheld:
        call.notices.append(
            f"Left out as secrets or nested repositories: {', '.join(withheld)[:500]}. "
            "`git add` any that belong to the work."
        )
    return answer_with_task(call, outcome) | {"advice": _advice(outcome.task)}


@writes(answer=_answer_unless_late)
async def submit_report(call: Call, request: cmd.SubmitReport) -> Outcome:
    """Hand in the work of a task that you hold. The work tree is snapshotted, uncommitted files included, then
    checked and reviewed. It is not done yet. Next: wait_for_task. If it cannot be done, use mark_failed."""
    task = call.task(request.task_id)
    pin = await _pin(call, task, request) if may_report(task, call.caller.actor, request.lease_id) else None
    return await call.ask(task.id, cmd.Report(request, pin, task.updated_at))


async def _pin(call: Call, task: Task, request: cmd.SubmitReport) -> Pin | None:
    app = call.app
    work = await find_work(call.project_to_read(task.project), task, request.workdir, call.caller.cwd)
    if work is None:
        return None
    if not (request.commit or request.paths or request.dispute):
        since = task.first_held_at or task.created_at
        if others := tasks.others_held_in(app.journal.db, str(work.top), task.id, since):
            raise Refused(
                "shared_tree",
                f"{', '.join(others)} was held in {work.top} meanwhile, so the tree mixes the work. "
                "Report again with `commit` or `paths` to say which is yours.",
            )
    pin = await pin_work(app.home, task, work, request)
    if task.expects_change and not (request.base or request.dispute):
        earlier = tasks.last_accepted_in(app.journal.db, pin.workdir, task.first_held_at or task.created_at)
        if earlier and earlier.pin and (earlier.pin.base, earlier.pin.tree) == (pin.base, pin.tree):
            raise Refused(
                "empty_change",
                f"{pin.workdir} holds only the accepted work of {earlier.id}. If yours is elsewhere, pass `workdir` "
                "or `commit`; if that work did this task too, say so in `dispute`; "
                "if it cannot be done, call mark_failed.",
            )
    return pin


@writes(answer=_answer_unless_late)
async def mark_failed(call: Call, request: cmd.MarkFailed) -> Outcome:
    """Give up on a task that you hold, saying why. It closes and the person is asked. This is far better than
    a false report."""
    return await call.ask(request.task_id, request)


@reads()
async def wait_for_task(call: Call, request: WaitForTask) -> dict[str, Any]:
    """Wait until a task is closed, returned or needs the person. Gives the latest `verdict` and `advice`.
    While it is still in review, call again."""
    app, task = call.app, call.task(request.task_id)
    with anyio.move_on_after(min(request.timeout_s, WAIT_S_MAX)):
        while not (task.is_closed or task.status is Status.REWORK or task.needs_user):
            await app.feed.wait_for_change(task.id)
            task = call.task(task.id)
    answer = compact_task(task) | {"verdict": None, "advice": _advice(task)}
    if progress := app.reviews.progress(task.id):
        answer["stage"], answer["queue_position"] = progress
    if verdict := app.journal.latest(task.id, VerdictRecorded):
        shown = {field: getattr(verdict, field) for field in _VERDICT_FIELDS}
        answer["verdict"] = clip(shown, BODY_BYTES_MAX - wire_size(answer), "get_artifact has the acceptance note")
    return answer


def _advice(task: Task) -> str:
    if task.needs_user:
        return "It waits for the person, and is not done. Stop, and tell them what `inbox` says."
    if task.successor:
        return f"It is closed, and {task.successor} continues it."
    return _ADVICE[task.status]
