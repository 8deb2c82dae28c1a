"""Writing, changing and dropping a task's criteria."""

from collections.abc import Callable, Iterable

from msgspec.structs import asdict

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import require_person
from verdictd.protocol.ids import slug_of
from verdictd.protocol.limits import CHECKS_MAX, COMMAND_CHARS_MAX
from verdictd.protocol.policy import Policy
from verdictd.protocol.refusals import DISPUTE_IT, GIVE_UP, OTHER_SLUG, Refused, Step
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


def namesakes(request: cmd.DraftTask, task_id: str, stopped: Iterable[Task]) -> tuple[str, ...]:
    """Picks the stopped tasks that a draft continues, so that a new name is no way round the limit on returns."""
    slugs, title = {request.slug, slug_of(task_id)}, request.title.casefold().split()
    return tuple(task.id for task in stopped if task.slug in slugs or task.title.casefold().split() == title)


def require_artifact(policy: Policy, project: str, has_artifact: Callable[[str, str], bool]) -> None:
    title = (policy.enforce.draft_requires_artifact or "").replace("{project}", project)
    if title and not has_artifact(project, title):
        problem = f"The policy {policy.name!r} wants the artifact {title!r} first."
        raise Refused("policy", problem, Step("write it", "record_artifact"))


def _check_redraft(decision: Decision, task: Task) -> None:
    if task.created_by.id != decision.actor.id:
        raise Refused("task_exists", f"{task.id} is another caller's task.", OTHER_SLUG)
    if task.is_closed:
        raise Refused("task_exists", f"{task.id} is {task.status} and never reopens.", OTHER_SLUG)
    if decision.actor.is_user:
        if task.status is not Status.DRAFT:
            raise Refused("bad_transition", f"{task.id} has been taken.", Step("change its criteria", "amend_task"))
    elif task.status is not Status.DRAFT or task.criteria.is_amended:
        raise Refused(
            "criteria_frozen", f"Only the person can change the criteria of {task.id} now.", DISPUTE_IT, GIVE_UP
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
    current = {"title": task.title, "checks": task.criteria.checks, "expects_change": task.criteria.expects_change}
    fields |= {name: None for name, value in current.items() if fields[name] == value}
    if command.is_same_text and task.criteria.text_by == "user":
        fields["task_text"] = None
    is_pinned = task.status is Status.REPORTED and task.work.pin is not None
    pin, moved = task.work.pin, command.pin
    if command.request.base is not None and (pin and pin.tree) != (moved and moved.tree):
        raise Refused("busy", f"{task.id} was reported while its base was being changed. Call again.")
    if fields["checks"] is None and task.criteria.checks_by != "user":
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
