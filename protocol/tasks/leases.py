"""Holding a task: a holder that is gone loses it, and a holder that is working does not."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import asdict

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol import limits
from verdictd.protocol.identity import Actor, digest
from verdictd.protocol.refusals import TAKE_IT, Refused, Step
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.task import Lease, Status, Task
from verdictd.protocol.tasks.transitions import NEXT_STATUS, wrong_status

_TAKEN_IN = {Status.DELEGATED, *(status for status, row in NEXT_STATUS.items() if ev.Delegated in row)}
_UNTAKEN_MAX = timedelta(seconds=limits.UNTAKEN_S_MAX)
_SILENCE_MAX = timedelta(seconds=limits.SILENT_HOLDER_S_MAX)


def take(decision: Decision, command: cmd.Take) -> None:
    task = decision.task
    if not decision.actor.is_user and not task.holding.lease and task.status in _TAKEN_IN:
        _check_mandate(task, decision.actor, command)
    fields = asdict(command)
    del fields["only_eligible"]
    decision.emit(taking_event(task)(**fields))


def taking_event(task: Task) -> type[ev.Delegated | ev.LeaseGranted]:
    """Refuses a task that is held, blocked or past being taken."""
    if lease := task.holding.lease:
        raise Refused("lease_held", f"{task.id} is {_held_by(lease)}. Take another task, or wait for that.")
    if task.status not in _TAKEN_IN:
        raise wrong_status(task, "taken")
    if blockers := [wait.on_task_id for wait in task.links.waits if wait.kind == "blocks"]:
        raise Refused("blocked", f"{task.id} waits until {', '.join(blockers)} is accepted. Take another task.")
    return ev.LeaseGranted if task.status is Status.DELEGATED else ev.Delegated


def _check_mandate(task: Task, actor: Actor, command: cmd.Take) -> None:
    is_agents_own = task.is_agent_created and (not command.only_eligible or has_held(task, actor))
    if not (task.offer.ai_eligible or is_agents_own):
        step = TAKE_IT if task.is_agent_created else Step("have it marked so")
        raise Refused("not_eligible", f"{task.id} is not offered to agents (`ai_eligible`).", step)
    if stopped := [wait.on_task_id for wait in task.links.waits if wait.kind == "continues"]:
        problem = f"{task.id} continues {stopped[0]}, which stopped to ask the person. Tell them, and wait."
        raise Refused("blocked", problem)


def renew(decision: Decision, command: cmd.RenewLease) -> None:
    task = _held_task(decision, "renewed")
    require_latest_holder(decision, command.lease_id)
    expires_at = decision.now + timedelta(seconds=command.lease_seconds or task.holding.lease_seconds)
    decision.emit(ev.LeaseRenewed(expires_at=expires_at, lease_seconds=command.lease_seconds))


def release(decision: Decision, command: cmd.ReleaseTask) -> None:
    _held_task(decision, "released")
    if not decision.actor.is_user:
        require_latest_holder(decision, command.lease_id)
    decision.emit(ev.LeaseReleased(command.note))


def revoke(decision: Decision, command: cmd.RevokeLease) -> None:
    lease = decision.task.holding.lease
    if lease and lease.holder.id == command.holder_id:
        decision.emit(ev.LeaseReleased("The holder's token was revoked."))


def _held_task(decision: Decision, action: str) -> Task:
    task = decision.task
    if task.status is not Status.DELEGATED:
        raise wrong_status(task, action)
    if task.holding.lease is None:
        raise Refused("bad_transition", f"Nobody holds {task.id}: its lease has ended.", TAKE_IT)
    return task


def has_held(task: Task, actor: Actor) -> bool:
    return actor.id in task.holding.barred or any(hold.actor_id == actor.id for hold in task.holding.holds)


def standing(task: Task, actor: Actor, lease_id: str | None) -> Literal["latest", "earlier", "none"]:
    """A lease id outranks identity, since sub-agents share one identity."""
    if not lease_id:
        leases = {hold.lease_digest for hold in task.holding.holds if hold.actor_id == actor.id}
    else:
        leases = {digest(lease_id)} & {hold.lease_digest for hold in task.holding.holds}
    if not leases:
        return "none"
    return "latest" if task.holding.holds[-1].lease_digest in leases else "earlier"


def require_latest_holder(decision: Decision, lease_id: str | None) -> None:
    task = decision.task
    # A lease id dies with the token that it was granted to.
    is_latest = standing(task, decision.actor, lease_id) == "latest"
    if not is_latest or decision.registry.is_revoked(task.holding.holds[-1].actor_id):
        lease, step = task.holding.lease, Step("show that you hold it", passing=("lease_id",))
        problem = f"You are not the latest holder of {task.id}. It is {_held_by(lease) if lease else 'not held'}."
        raise Refused("lease_held", problem, step if lease else TAKE_IT)


def _held_by(lease: Lease) -> str:
    return f"held by {lease.holder.name} until {lease.expires_at:%Y-%m-%dT%H:%M:%SZ}"


def next_tick_at(task: Task, now: datetime) -> datetime | None:
    """When the task's timer must next go off."""
    if lease := task.holding.lease:
        halfway = _halfway(lease)
        return halfway if lease.auto_renew and now < halfway else lease.expires_at
    if task.may_be_abandoned and task.holding.untaken_since:
        return task.holding.untaken_since + _UNTAKEN_MAX
    return None


def tick(decision: Decision, command: cmd.Tick) -> None:
    task, now = decision.task, decision.now
    if lease := task.holding.lease:
        if lease.auto_renew and now >= _halfway(lease) and (until := _renewal(task, lease, command, now)):
            decision.emit(ev.LeaseRenewed(expires_at=until))
        elif now >= lease.expires_at:
            decision.emit(ev.LeaseExpired())
            if decision.task.holding.expiries >= limits.EXPIRIES_MAX:
                detail = f"Its lease has expired {decision.task.holding.expiries} times, last with {lease.holder.name}."
                decision.emit(ev.PersonNeeded(reason="abandoned", detail=detail))
    elif (due := next_tick_at(task, now)) and now >= due:
        what = "It was returned" if task.status is Status.REWORK else "It lost its holder"
        detail = f"{what}, and nobody took it again within {limits.UNTAKEN_S_MAX // 60} minutes."
        decision.emit(ev.PersonNeeded(reason="abandoned", detail=detail))


def _renewal(task: Task, lease: Lease, command: cmd.Tick, now: datetime) -> datetime | None:
    # Autopilot's executors make no calls. Their budget bounds them.
    is_at_work = task.is_autopilots or now - max(command.last_call_at, command.awake_since) < _SILENCE_MAX
    if command.holder_is_connected and is_at_work:
        return now + timedelta(seconds=task.holding.lease_seconds)
    # After a restart or a sleep, the holder gets time to connect again.
    grace = timedelta(seconds=min(max(task.holding.lease_seconds, limits.GRACE_S_MIN), limits.GRACE_S_MAX))
    if lease.renewed_at < command.awake_since and max(now, lease.expires_at) < command.awake_since + grace:
        return command.awake_since + grace
    return None


def _halfway(lease: Lease) -> datetime:
    return lease.renewed_at + (lease.expires_at - lease.renewed_at) / 2
