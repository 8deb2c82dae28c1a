"""Writing, changing and dropping a task's criteria."""

from msgspec.structs import asdict

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import require_person
from verdictd.protocol.limits import CHECKS_MAX, COMMAND_CHARS_MAX
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import Decision, require_text
from verdictd.protocol.tasks.links import add_link
from verdictd.protocol.tasks.task import Status, Task
from verdictd.protocol.tasks.transitions import require_transition, wrong_status


def draft(decision: Decision, command: cmd.Draft) -> None:
    request = command.request
    decision.registry.project(request.project)
    check_criteria(request)
    existing = decision.tasks[decision.task_id]
    if existing and command.recurring_id:
        raise Refused("task_exists", f"{existing.id} was drafted just now. Choose another id.")
    if existing:
        _check_redraft(decision, existing)
    fields = asdict(request)
    del fields["task_id"]
    decision.emit(ev.TaskDrafted(**fields, recurring_id=command.recurring_id))
    decision.include(command.namesakes)
    for namesake in command.namesakes:
        add_link(decision, decision.task_id, namesake, "continues")


def _check_redraft(decision: Decision, task: Task) -> None:
    if task.created_by.id != decision.actor.id:
        raise Refused("task_exists", f"{task.id} is another caller's task. Choose another `slug`.")
    if task.is_closed:
        raise Refused("task_exists", f"{task.id} is {task.status} and never reopens. Choose another `slug`.")
    if decision.actor.is_user:
        if task.status is not Status.DRAFT:
            raise Refused("bad_transition", f"{task.id} has been taken. Change its criteria with amend_task.")
    elif task.status is not Status.DRAFT or task.is_amended:
        raise Refused(
            "criteria_frozen",
            f"Only the person can change the criteria of {task.id} now. "
            "If they are wrong, pass `dispute` to submit_report, or call mark_failed.",
        )


def amend(decision: Decision, command: cmd.Amend) -> None:
    require_person(decision.actor, "amend a task")
    task = decision.task
    if task.is_closed:
        raise wrong_status(task, "amended")
    check_criteria(command.request)
    fields = asdict(command.request)
    del fields["task_id"]
    if all(value is None for value in fields.values()):
        raise Refused("invalid_argument", f"Pass at least one of: {', '.join(fields)}.")
    # Criteria that are given as they were must not void a review.
    fields |= {name: None for name in ("title", "checks", "expects_change") if fields[name] == getattr(task, name)}
    if command.is_same_text and task.text_by == "user":
        fields["task_text"] = None
    is_pinned = task.status is Status.REPORTED and task.pin is not None
    if command.request.base is not None and (task.pin and task.pin.tree) != (command.pin and command.pin.tree):
        raise Refused("busy", f"{task.id} was reported while its base was being changed. Call again.")
    if fields["checks"] is None and task.checks_by != "user":
        fields["checks"] = command.request.checks  # The same checks, now on the person's word.
    amended = ev.TaskAmended(**fields, base_commit=command.base_commit, pin=command.pin)
    decision.emit(amended)
    if amended.changes_criteria and is_pinned:
        decision.emit(ev.ReviewRequested())


def drop(decision: Decision, command: cmd.DropTask) -> None:
    task = decision.task
    reason = require_text("reason", command.reason).strip()
    require_transition(task, ev.Dropped, "dropped")
    if task.created_by.id != decision.actor.id:
        require_person(decision.actor, "drop another caller's draft")
    decision.emit(ev.Dropped(reason))


def check_criteria(request: cmd.DraftTask | cmd.AmendTask) -> None:
    if request.title is not None:
        require_text("title", request.title)
    checks = request.checks or ()
    if len(checks) > CHECKS_MAX or sum(map(len, checks)) > COMMAND_CHARS_MAX:
        raise Refused(
            "too_large",
            f"A task takes at most {CHECKS_MAX} checks, of {COMMAND_CHARS_MAX} characters in all. "
            "Put them in a script.",
        )
    if any(not check.strip() or "\0" in check for check in checks):
        raise Refused("invalid_argument", "Each of `checks` must be a shell command, such as 'pytest -q'.")
