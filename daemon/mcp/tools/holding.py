"""Taking a task, keeping it and giving it back."""

from typing import Any

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.tool import answer_with_task, writes
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.taking import Taking
from verdictd.protocol import commands as cmd


def _answer_with_lease(call: Call, outcome: Outcome) -> dict[str, Any]:
    task = outcome.task
    assert task
    answer = answer_with_task(call, outcome) | {"lease_id": call.lease_id, "workdir": task.work.workdir}
    now = call.ledger.clock.now()
    if task.work.workdir and (others := tasks.others_held_in(call.journal.db, task.work.workdir, task.id, now)):
        answer["warning"] = (
            f"{', '.join(others)} is held in the same work tree. "
            "Work in a `git worktree` of your own, or report only your commit or your paths."
        )
    return answer


@writes(answer=_answer_with_lease)
async def delegate(call: Call, request: cmd.Delegate, taking: Taking) -> Outcome:
    """Take a task yourself, before you edit or after a return: this hands it to nobody. Gives a `lease_id`, which
    renews itself while you stay connected. Next: do the work, then submit_report."""
    return await taking.take(call, call.task(request.task_id), request, request.executor, only_eligible=False)


@writes(answer=_answer_with_lease, keeps_to_scope=True)
async def claim_task(call: Call, request: cmd.ClaimTask, taking: Taking) -> Outcome:
    """Take the best ready `ai_eligible` task, by default in your folder's project, or the one named.
    Next: get_task with `full` for its criteria."""
    return await taking.claim(call, request)


@writes()
async def renew_lease(call: Call, request: cmd.RenewLease) -> Outcome:
    """Extend your lease. Needed only without `auto_renew`."""
    return await call.ask(request.task_id, request)


@writes()
async def release_task(call: Call, request: cmd.ReleaseTask) -> Outcome:
    """Give a task back unfinished, for someone else to take."""
    return await call.ask(request.task_id, request)
