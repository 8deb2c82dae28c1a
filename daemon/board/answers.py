"""The board's buttons. Each is an action of the inbox's table, and calls that action's tool."""

from typing import Any

from msgspec import Struct

from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.events import DONE_BY_USER
from verdictd.protocol.inbox import Action, actions
from verdictd.protocol.projects.alerts import alerts
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.task import Task
from verdictd.protocol.tasks.verdicts import is_own_work

_CLOSE = Action(Step("close your own work, which will not count as verified", "accept"), "Close unreviewed")
# For each tool: the name of its button, what is said afterwards, and the argument that gets the note.
_TOOLS = {
    "accept": ("accept", "Accepted", "evidence"),
    "request_rework": ("rework", "Returned", "reason"),
    "retry_review": ("retry", "Sent to review", None),
    "mark_failed": ("fail", "Failed", "reason"),
    "drop_task": ("drop", "Dropped", "reason"),
    "resolve_task": ("", "Answered", "comment"),
    "resume_dispatch": ("resume", "Resumed", None),
}


class PostedAnswer(Struct, frozen=True):
    task_id: str
    """For a project's entry, the project's name."""
    answer: str
    seen: str
    """The task's `stamp` on the page."""
    note: str = ""


def stamp(task: Task) -> str:
    """Give a value that changes when the task's work or criteria do, so that a stale answer is noticed."""
    return f"{task.status}.{task.work.round}.{task.criteria.version}"


def buttons(offered: list[Action]) -> dict[str, Action]:
    return {each.step.choice or _TOOLS[each.step.tool][0]: each for each in offered if each.button}


def offered(task: Task, person: Caller) -> dict[str, Action]:
    """List a task's buttons. Whether an answer is allowed is still for the rules to say."""
    shown = buttons(task.actions)
    is_own = "accept" in shown and is_own_work(task, person.actor)
    return {"close": _CLOSE} | {name: shown[name] for name in shown if name != "accept"} if is_own else shown


async def give(toolbox: Toolbox, person: Caller, posted: PostedAnswer) -> str:
    """Carry out an answer, and say what was done."""
    arguments: dict[str, Any]
    if task := toolbox.journal.task(posted.task_id):
        choices = offered(task, person) if posted.seen == stamp(task) else {}
        # The task can still change on the way to its actor, so the rule is told what the person saw.
        arguments = {"task_id": task.id, "round": task.work.round, "criteria_version": task.criteria.version}
    else:
        entries = alerts(toolbox.ledger.registry, toolbox.ledger.clock.now(), posted.task_id)
        choices = buttons(actions(posted.seen)) if any(each.reason == posted.seen for each in entries) else {}
        arguments = {"project": posted.task_id}
    if (action := choices.get(posted.answer)) is None:
        raise Refused("stale", "The task changed while you were reading. Look again, then answer.")
    tool, (_, done, note_field) = action.step.tool, _TOOLS[action.step.tool]
    arguments |= {"action": action.step.choice} | ({"outcome": DONE_BY_USER} if action is _CLOSE else {})
    if note_field and posted.note.strip():
        arguments[note_field] = posted.note
    elif note_field == "reason":
        raise Refused("invalid_argument", f"Write the reason in the note, then press {action.button} again.")
    try:
        await toolbox.call(person, tool, arguments)
    except Refused as refusal:
        toolbox.log_refusal(tool, arguments, refusal)
        raise
    return f"{action.button if action is _CLOSE else done}: {task.title if task else posted.task_id}"
