"""The person's answers to their inbox."""

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.autopilot import landing
from verdictd.protocol.identity import require_person
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.links import remove_block
from verdictd.protocol.tasks.succession import draft_successor
from verdictd.protocol.tasks.task import Status, Task
from verdictd.protocol.tasks.transitions import wrong_status


def retry_review(decision: Decision, command: cmd.RetryReview) -> None:
    require_person(decision.actor, "have a review run again")
    task = decision.task
    if task.status is not Status.REPORTED:
        raise wrong_status(task, "reviewed again")
    if task.work.pin is None:
        raise Refused("invalid_argument", f"No work was pinned for {task.id}.", *(each.step for each in task.actions))
    decision.emit(ev.ReviewRequested())


def resolve(decision: Decision, command: cmd.Resolve) -> None:
    require_person(decision.actor, "answer the inbox")
    task, request = decision.task, command.request
    entry = task.needs_user
    if entry is None:
        step = Step("see what is", "list_tasks", ("needs_user",))
        raise Refused("bad_transition", f"{task.id} is not waiting for you.", step)
    steps = [action.step for action in task.actions]
    if request.action not in (step.choice for step in steps):
        is_unpinned = task.awaits_answer and request.action == "recheck"
        problem = f"No work was pinned for {task.id}." if is_unpinned else f"That does not answer `{entry.reason}`."
        raise Refused("invalid_argument" if is_unpinned else "bad_transition", problem, *steps)
    successor = command.successor_id if task.awaits_answer and request.action != "dismiss" else None
    decision.emit(ev.PersonAnswered(action=request.action, comment=request.comment, successor=successor))
    if successor:
        _continue(decision, task, command)
    elif entry.reason == "not_landed":
        landing.answer(decision, command, entry.detail)
    elif entry.reason == "blocker_closed":
        for wait in task.links.waits:
            if wait.stuck_since:
                remove_block(decision, wait.on_task_id, task.id)
    elif entry.reason in ("task_budget", "executor_failed"):
        if request.action == "dismiss":
            decision.emit(ev.TaskAmended(ai_eligible=False))
        elif request.comment:
            decision.emit(ev.TaskAmended(task_text=_commented(task, command)))


def _continue(decision: Decision, task: Task, command: cmd.Resolve) -> None:
    successor, work, holding = command.successor_id, task.work, task.holding
    draft_successor(decision, successor, _commented(task, command))
    if command.request.action == "recheck":
        taken = ev.Delegated(executor=holding.executor or "", workdir=work.workdir, branch=task.dispatch.branch)
        reported = ev.ReportSubmitted(
            report=command.report, pin=work.pin, author=work.reported_by, barred=holding.barred
        )
        decision.emit(taken, on=successor)
        decision.emit(reported, on=successor)


def _commented(task: Task, command: cmd.Resolve) -> str:
    comment = command.request.comment
    return command.task_text + (f"\n\n## The person's comment after {task.id}\n\n{comment}" if comment else "")
