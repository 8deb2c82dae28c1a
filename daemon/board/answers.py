"""What the person can say about a task, and the tool that each answer calls."""

from typing import Literal

from msgspec import Struct

from verdictd.daemon.main.wiring import App
from verdictd.daemon.mcp.toolbox import call_tool, log_refusal
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.task import DONE_BY_USER, Status, Task
from verdictd.protocol.tasks.verdicts import is_own_work


class Answer(Struct, frozen=True):
    label: str
    hint: str
    done: str
    tool: str
    note_field: str | None
    """The argument that gets what the person typed."""
    fixed: tuple[tuple[str, str], ...] = ()
    look: Literal["plain", "main", "grave"] = "plain"

    @property
    def needs_note(self) -> bool:
        return self.note_field == "reason"


def _resolution(action: str, hint: str, done: str, look: Literal["plain", "main"] = "plain") -> Answer:
    return Answer(action.capitalize(), hint, done, "resolve_task", "comment", (("action", action),), look)


ANSWERS = {
    "accept": Answer("Accept", "Accept it, with your note as evidence", "Accepted", "accept", "evidence", look="main"),
    "close": Answer(
        "Close unreviewed",
        "You reported this yourself, so it will not count as verified",
        "Closed unreviewed",
        "accept",
        "evidence",
        (("outcome", DONE_BY_USER),),
    ),
    "rework": Answer("Return", "Send it back, with your note as the reason", "Returned", "request_rework", "reason"),
    "retry": Answer("Review again", "It costs no return", "Sent to review", "retry_review", None),
    "fail": Answer("Fail", "Close it as failed", "Failed", "mark_failed", "reason", look="grave"),
    "drop": Answer("Drop", "Close this draft", "Dropped", "drop_task", "reason", look="grave"),
    "continue": _resolution("continue", "Draft a successor, with your note", "Drafted a successor to", "main"),
    "recheck": _resolution("recheck", "Have the same work reviewed on a successor", "Sent to review"),
    "afresh": Answer(
        "Try afresh",
        "Autopilot starts on it again",
        "Handed back",
        "resolve_task",
        "comment",
        (("action", "continue"),),
        "main",
    ),
    "land": Answer(
        "Land again", "Try the landing again", "Sent to land", "resolve_task", None, (("action", "recheck"),)
    ),
    "resume": Answer("Resume", "Have autopilot go on now", "Resumed before", "resume_dispatch", None, look="main"),
    "dismiss": _resolution("dismiss", "Take it out of the inbox", "Dismissed"),
}
_FOR_AUTOPILOT = {
    "budget": ["resume", "dismiss"],
    "cannot_dispatch": ["resume", "dismiss"],
    "task_budget": ["afresh", "dismiss"],
    "executor_failed": ["afresh", "dismiss"],
    "not_landed": ["continue", "land", "dismiss"],
}


class PostedAnswer(Struct, frozen=True):
    task_id: str
    answer: str
    seen: str
    """The task's `stamp` on the page."""
    note: str = ""


def stamp(task: Task) -> str:
    """Changes when an answer would be about other work, or other criteria, than the person saw."""
    return f"{task.status}.{task.round}.{task.criteria_version}"


def offered(task: Task, person: Caller) -> dict[str, Answer]:
    """The buttons to show. Whether an answer is allowed is still for the rules to say."""
    if task.inbox and task.inbox.reason in _FOR_AUTOPILOT:
        names = _FOR_AUTOPILOT[task.inbox.reason]
    elif task.awaits_answer:
        names = ["continue", *(["recheck"] if task.pin else []), "dismiss"]
    elif task.is_closed:
        names = []
    elif task.status is Status.REPORTED:
        closing = "close" if is_own_work(task, person.actor) else "accept"
        can_retry = task.pin and task.needs_user
        names = [closing, "rework", *(["retry"] if can_retry else []), "fail"]
    else:
        names = [*(["dismiss"] if task.needs_user else []), "drop" if task.status is Status.DRAFT else "fail"]
    return {name: ANSWERS[name] for name in names}


async def give(app: App, person: Caller, posted: PostedAnswer) -> str:
    """Carry out an answer, and say what was done."""
    task = app.journal.task(posted.task_id)
    if task is None:
        raise no_such_task(posted.task_id)
    answer = offered(task, person).get(posted.answer)
    if answer is None or posted.seen != stamp(task):
        raise Refused("stale", "The task changed while you were reading. Look again, then answer.")
    # The task can still change on the way to its actor, so the rule is told what the person saw.
    seen = {"round": task.round, "criteria_version": task.criteria_version}
    arguments = {"task_id": task.id, "project": task.project, **seen, **dict(answer.fixed)}
    if answer.note_field and posted.note.strip():
        arguments[answer.note_field] = posted.note
    elif answer.needs_note:
        raise Refused("invalid_argument", f"Write the reason in the note, then press {answer.label} again.")
    try:
        await call_tool(app, person, answer.tool, arguments)
    except Refused as refusal:
        log_refusal(app, answer.tool, arguments, refusal)
        raise
    return f"{answer.done}: {task.title}"
