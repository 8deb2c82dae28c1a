"""Taking a task for a caller, and ending the leases of a revoked token."""

from verdictd.actors.ledger import Outcome
from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import Authenticator, own_project
from verdictd.daemon.services.pinning import starting_point
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import Grant
from verdictd.protocol.identity import TIMER, Origin, digest
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.leases import has_held
from verdictd.protocol.tasks.task import Task

_LOST_THE_RACE = ("lease_held", "bad_transition", "blocked", "not_eligible")


class Taking:
    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._being_claimed: set[str] = set()
        """The tasks that a claim has picked, so that the next claim picks another."""

    async def take(
        self, call: Call, task: Task, options: cmd.LeaseOptions, executor: str, *, only_eligible: bool
    ) -> Outcome:
        project = call.project_to_read(task.project)
        is_retake = has_held(task, call.caller.actor)
        workdir, base_commit = await starting_point(
            project, task, options.workdir, call.caller.cwd, is_retake=is_retake
        )
        is_named = options.workdir is not None or (is_retake and task.work.is_workdir_named)
        lease = Grant(digest(call.lease_id), options.lease_seconds, options.auto_renew)
        take = cmd.Take(executor, lease, only_eligible, workdir, is_named, base_commit)
        outcome = await call.ask(task.id, take)
        # The token can be revoked while this lease is on its way to the disk.
        if call.registry.is_revoked(call.caller.actor.id):
            await end_leases(call.supervisor, call.journal, call.caller.actor.id)
            self._authenticator.require_unrevoked(call.caller)
        return outcome

    async def claim(self, call: Call, request: cmd.ClaimTask) -> Outcome:
        executor = request.executor or call.caller.actor.name
        if request.task_id is not None:
            return await self.take(call, call.task(request.task_id), request, executor, only_eligible=True)
        named = request.project and call.registry.project(request.project).name
        project = named or own_project(call.registry, call.caller)
        lost: set[str] = set()
        while True:
            passed_over = self._being_claimed | lost
            offered = tasks.on_offer(
                call.journal.db, call.scope(project), call.ledger.clock.now(), len(passed_over) + 1
            )
            task = next((task for task in offered if task.id not in passed_over), None)
            if task is None:
                raise Refused("not_found", "No task on offer to agents is ready.", Step("write one", "draft_task"))
            self._being_claimed.add(task.id)
            try:
                return await self.take(call, task, request, executor, only_eligible=True)
            except Refused as refusal:
                # Any agent can register a project and offer a task in it, which must not keep the others from theirs.
                is_out_of_reach = refusal.code == "forbidden" and project is None
                if refusal.code not in _LOST_THE_RACE and not is_out_of_reach:
                    raise
                lost.add(task.id)
            finally:
                self._being_claimed.discard(task.id)


async def end_leases(supervisor: Supervisor, journal: Journal, token_id: str, origin: Origin = TIMER) -> None:
    for task in tasks.held_by(journal.db, token_id):
        await supervisor.ask(task.id, cmd.RevokeLease(token_id), origin)
