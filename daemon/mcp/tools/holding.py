"""Taking a task, keeping it and giving it back."""

from typing import Any

from verdictd.actors.ledger import Outcome
from verdictd.daemon.duties.revocations import end_leases
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.tool import Call, answer_with_task, writes
from verdictd.daemon.services.callers import own_project
from verdictd.daemon.services.pinning import starting_point
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import Grant
from verdictd.protocol.identity import digest
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.leases import has_held
from verdictd.protocol.tasks.task import Task

_LOST_THE_RACE = ("lease_held", "bad_transition", "blocked", "not_eligible")


def _lease_id(call: Call) -> str:
    return call.secret[:32]


def _answer_with_lease(call: Call, outcome: Outcome) -> dict[str, Any]:
    task = outcome.task
    assert task
    answer = answer_with_task(call, outcome) | {"lease_id": _lease_id(call), "workdir": task.workdir}
    now = call.app.ledger.clock.now()
    if task.workdir and (others := tasks.others_held_in(call.app.journal.db, task.workdir, task.id, now)):
        answer["warning"] = (
            f"{', '.join(others)} is held in the same work tree. "
            "Work in a `git worktree` of your own, or report with `commit` or `paths`."
        )
    return answer


async def _take(call: Call, task: Task, options: cmd.LeaseOptions, executor: str, *, only_eligible: bool) -> Outcome:
    project = call.project_to_read(task.project)
    is_retake = has_held(task, call.caller.actor)
    workdir, base_commit = await starting_point(project, task, options.workdir, call.caller.cwd, is_retake=is_retake)
    is_named = options.workdir is not None or (is_retake and task.is_workdir_named)
    lease = Grant(
        lease_digest=digest(_lease_id(call)), lease_seconds=options.lease_seconds, auto_renew=options.auto_renew
    )
    take = cmd.Take(
        executor=executor,
        lease=lease,
        only_eligible=only_eligible,
        workdir=workdir,
        is_workdir_named=is_named,
        base_commit=base_commit,
    )
    outcome = await call.ask(task.id, take)
    if call.app.registry.is_revoked(call.caller.actor.id):
        await end_leases(call.app, call.caller.actor.id)  # It was revoked while this lease was on its way to the disk.
        call.app.authenticator.require_unrevoked(call.caller)
    return outcome


@writes(answer=_answer_with_lease)
async def delegate(call: Call, request: cmd.Delegate) -> Outcome:
    """Take a task before you edit, or take it again after a return. Gives a `lease_id`; the lease renews itself while
    you stay connected. Next: do the work, then submit_report."""
    return await _take(call, call.task(request.task_id), request, request.executor, only_eligible=False)


@writes(answer=_answer_with_lease, keeps_to_scope=True)
async def claim_task(call: Call, request: cmd.ClaimTask) -> Outcome:
    """Take the best ready `ai_eligible` task, by default in your folder's project, or the one named.
    Next: get_task with `full` for its criteria."""
    app, executor = call.app, request.executor or call.caller.actor.name
    if request.task_id is not None:
        return await _take(call, call.task(request.task_id), request, executor, only_eligible=True)
    project = app.registry.project(request.project).name if request.project else own_project(app.registry, call.caller)
    lost: set[str] = set()
    while True:
        passed_over = app.being_claimed | lost
        offered = tasks.on_offer(app.journal.db, call.scope(project), app.ledger.clock.now(), len(passed_over) + 1)
        task = next((task for task in offered if task.id not in passed_over), None)
        if task is None:
            raise Refused("not_found", "No `ai_eligible` task is ready. Draft one with draft_task, or ask the person.")
        app.being_claimed.add(task.id)
        try:
            return await _take(call, task, request, executor, only_eligible=True)
        except Refused as refusal:
            # Any agent can register a project and offer a task in it, which must not keep the others from theirs.
            is_out_of_reach = refusal.code == "forbidden" and project is None
            if refusal.code not in _LOST_THE_RACE and not is_out_of_reach:
                raise
            lost.add(task.id)
        finally:
            app.being_claimed.discard(task.id)


@writes()
async def renew_lease(call: Call, request: cmd.RenewLease) -> Outcome:
    """Extend your lease. Needed only without `auto_renew`."""
    return await call.ask(request.task_id, request)


@writes()
async def release_task(call: Call, request: cmd.ReleaseTask) -> Outcome:
    """Give a task back unfinished, for someone else to take."""
    return await call.ask(request.task_id, request)
