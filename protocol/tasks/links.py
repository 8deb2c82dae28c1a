"""Links between tasks. What a task waits for is kept in its own state, so that taking it needs no other task."""

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.refusals import Refused
from verdictd.protocol.runs import Landing
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.task import Status, Task

# Work that autopilot did is of use to the next task only once it is on the branch.
_AFTER_LANDING: dict[Landing | None, ev.WaitState] = {
    None: "clear",
    "landed": "clear",
    "owed": "waiting",
    "stopped": "waiting",
    "followed_up": "stuck",
    "given_up": "stuck",
}


def link(decision: Decision, command: cmd.LinkTasks) -> None:
    """The supervisor has ruled out a cycle, which takes the whole graph to see."""
    if command.from_task_id == command.to_task_id:
        raise Refused("invalid_argument", "A task cannot be linked to itself. Name two different tasks.")
    add_link(decision, command.from_task_id, command.to_task_id, command.kind)


def add_link(decision: Decision, source_id: str, target_id: str, kind: ev.LinkKind) -> None:
    source, target = decision.other(source_id), decision.other(target_id)
    decision.emit(ev.TaskLinked(target_id, kind), on=source_id)
    if kind == "blocks":
        set_wait(decision, target_id, source_id, kind, _wait_state(source, kind))
    elif kind == "continues":
        decision.emit(ev.TaskContinued(source_id), on=target_id)
        set_wait(decision, source_id, target_id, kind, _wait_state(target, kind))


def remove_block(decision: Decision, blocker_id: str, blocked_id: str) -> None:
    decision.emit(ev.TaskUnlinked(blocked_id, "blocks"), on=blocker_id)
    set_wait(decision, blocked_id, blocker_id, "blocks", "clear")


def tell_dependents(decision: Decision, before: Task) -> None:
    """Pass a change in the decided task on to the tasks that wait for it, in the same commit."""
    after = decision.task
    dependents: dict[ev.WaitKind, tuple[str, ...]] = {
        "blocks": after.links.blocks,
        "continues": after.links.continued_by,
    }
    for kind, task_ids in dependents.items():
        if task_ids and (state := _wait_state(after, kind)) != _wait_state(before, kind):
            decision.include(task_ids)
            for task_id in task_ids:
                set_wait(decision, task_id, after.id, kind, state)


def set_wait(decision: Decision, task_id: str, on_task_id: str, kind: ev.WaitKind, state: ev.WaitState) -> None:
    task = decision.other(task_id)
    current = next((wait for wait in task.links.waits if (wait.on_task_id, wait.kind) == (on_task_id, kind)), None)
    was = "clear" if current is None else "stuck" if current.stuck_since else "waiting"
    if state != was and not task.is_closed:
        decision.emit(ev.WaitChanged(on_task_id, kind, state), on=task_id)


def _wait_state(awaited: Task, kind: ev.WaitKind) -> ev.WaitState:
    if kind == "continues":
        return "waiting" if awaited.awaits_answer else "clear"
    if awaited.status is Status.ACCEPTED:
        return _AFTER_LANDING[awaited.dispatch.landing]
    return "stuck" if awaited.is_closed else "waiting"
