"""What the person, or a reviewer that they set up, decides."""

from verdictd.actors.ledger import Outcome
from verdictd.daemon.mcp.tool import JUDGES, PERSON_ONLY, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import ReportSubmitted


@writes(shown_to=JUDGES)
async def accept(call: Call, request: cmd.Accept) -> Outcome:
    """Accept reported work that you did not do, with the evidence that you saw. Pass the `round` and
    `criteria_version` that you read."""
    return await call.ask(request.task_id, request)


@writes(shown_to=JUDGES)
async def request_rework(call: Call, request: cmd.RequestRework) -> Outcome:
    """Return reported work to its author. It counts toward the limit on returns. Pass the `round` and
    `criteria_version` that you read."""
    return await call.ask(request.task_id, request)


@writes(shown_to=PERSON_ONLY)
async def retry_review(call: Call, request: cmd.RetryReview) -> Outcome:
    """Review the reported work again, under the policy as it is now. It costs no return."""
    return await call.ask(request.task_id, request)


@writes(shown_to=PERSON_ONLY)
async def resolve_task(call: Call, request: cmd.ResolveTask) -> Outcome:
    """Answer a task that stopped. `continue` drafts a successor with your comment, `recheck` also reports the same work
    on it, and `dismiss` ends the matter. The result names the `successor`."""
    journal, task = call.journal, call.task(request.task_id)
    successor = call.ledger.free_successor_id(task.id)
    reported = journal.latest(task.id, ReportSubmitted)
    return await call.ask(
        task.id, cmd.Resolve(request, successor, journal.task_text(task.id), reported.report if reported else "")
    )
