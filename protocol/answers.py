"""The person's answers to their inbox."""

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.autopilot import landing
from verdictd.protocol.identity import require_person
from verdictd.protocol.inbox import PASSING_REASONS, advice
from verdictd.protocol.refusals import Refused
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
    if task.pin is None:
        raise Refused("invalid_argument", f"No work was pinned for {task.id}. Judge it with accept or request_rework.")
    decision.emit(ev.ReviewRequested())


def resolve(decision: Decision, command: cmd.Resolve) -> None:
    require_person(decision.actor, "answer the inbox")
    task, request = decision.task, command.request
    entry = task.needs_user
    if entry is None:
        raise Refused(
            "bad_transition", f"{task.id} is not waiting for you. list_tasks with `needs_user` shows what is."
        )
    if entry.reason == "not_landed":
        landing.answer(decision, command)
    elif entry.reason in ("task_budget", "executor_failed") and request.action != "recheck":
        decision.emit(ev.PersonAnswered(action=request.action, comment=request.comment))
        if request.action == "dismiss":
            decision.emit(ev.TaskAmended(ai_eligible=False))
        elif request.comment:
            decision.emit(ev.TaskAmended(task_text=_commented(task, command)))
    elif request.action == "dismiss" and (task.awaits_answer or entry.reason in PASSING_REASONS):
        decision.emit(ev.PersonAnswered(action="dismiss", comment=request.comment))
    elif request.action == "dismiss" and entry.reason == "blocker_closed":
        decision.emit(ev.PersonAnswered(action="dismiss", comment=request.comment))
        for wait in task.waits:
            if wait.stuck_since:
                remove_block(decision, wait.on_task_id, task.id)
    elif task.awaits_answer:
        _continue(decision, task, command)
    else:
        step = advice(entry.reason, is_pinned=task.pin is not None)
        raise Refused("bad_transition", f"`{request.action}` does not answer `{entry.reason}`. {step}")


def _continue(decision: Decision, task: Task, command: cmd.Resolve) -> None:
    request, successor = command.request, command.successor_id
    if request.action == "recheck" and task.pin is None:
        raise Refused("invalid_argument", f"No work was pinned for {task.id}. Use `continue` or `dismiss`.")
    decision.emit(ev.PersonAnswered(action=request.action, comment=request.comment, successor=successor))
    draft_successor(decision, successor, _commented(task, command))
    if request.action == "recheck":
        decision.emit(
            ev.Delegated(executor=task.executor or "", workdir=task.workdir, branch=task.dispatch.branch), on=successor
        )
        reported = ev.ReportSubmitted(report=command.report, pin=task.pin, author=task.reported_by, barred=task.barred)
        decision.emit(reported, on=successor)


def _commented(task: Task, command: cmd.Resolve) -> str:
    comment = command.request.comment
    return command.task_text + (f"\n\n## The person's comment after {task.id}\n\n{comment}" if comment else "")
