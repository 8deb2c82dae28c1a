"""The person's answers to their inbox."""

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import require_person
from verdictd.protocol.inbox import ADVICE
from verdictd.protocol.refusals import Refused
from verdictd.protocol.rules.decision import Decision
from verdictd.protocol.rules.links import add_link, remove_block
from verdictd.protocol.task import Status, Task
from verdictd.protocol.transitions import wrong_status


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
    if request.action == "dismiss" and (task.awaits_answer or entry.reason == "abandoned"):
        decision.emit(ev.PersonAnswered(action="dismiss", comment=request.comment))
    elif request.action == "dismiss" and entry.reason == "blocker_closed":
        decision.emit(ev.PersonAnswered(action="dismiss", comment=request.comment))
        for wait in task.waits:
            if wait.stuck_since:
                remove_block(decision, wait.on_task_id, task.id)
    elif task.awaits_answer:
        _continue(decision, task, command)
    else:
        raise Refused("bad_transition", f"`{request.action}` does not answer `{entry.reason}`. {ADVICE[entry.reason]}")


def _continue(decision: Decision, task: Task, command: cmd.Resolve) -> None:
    request, successor = command.request, command.successor_id
    if request.action == "recheck" and task.pin is None:
        raise Refused("invalid_argument", f"No work was pinned for {task.id}. Use `continue` or `dismiss`.")
    decision.include([successor, *task.blocks])
    if decision.tasks[successor]:
        raise Refused("busy", f"{successor} was drafted just now. Call again.")
    decision.emit(ev.PersonAnswered(action=request.action, comment=request.comment, successor=successor))
    comment = f"\n\n## The person's comment after {task.id}\n\n{request.comment}" if request.comment else ""
    drafted = ev.TaskDrafted(
        project=task.project,
        title=task.title,
        task_text=command.task_text + comment,
        slug=task.slug,
        checks=task.checks,
        # It is the person's task now, so an agent could no longer take it as an agent's own.
        ai_eligible=task.ai_eligible or task.is_agent_created,
        priority=task.priority,
        base=task.base,
        expects_change=task.expects_change,
        recurring_id=task.recurring_id,
        text_by=task.text_by,
        checks_by=task.checks_by,
        # The old base keeps the stopped work in the diff, where it still has to pass.
        base_commit=task.base_commit,
    )
    decision.emit(drafted, on=successor)
    add_link(decision, successor, task.id, "continues")
    for blocked in task.blocks:
        remove_block(decision, task.id, blocked)
        add_link(decision, successor, blocked, "blocks")
    if request.action == "recheck":
        decision.emit(ev.Delegated(executor=task.executor or "", workdir=task.workdir), on=successor)
        reported = ev.ReportSubmitted(report=command.report, pin=task.pin, author=task.reported_by, barred=task.barred)
        decision.emit(reported, on=successor)
