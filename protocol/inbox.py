"""Why a task or a project waits for the person, and what they can do about it."""

from typing import Literal, NamedTuple

from verdictd.protocol.refusals import Step

Reason = Literal[
    "rework_limit",
    "failed",
    "no_verdict",
    "no_reviewer",
    "cannot_run",
    "disputed",
    "flagged",
    "red_baseline",
    "blocker_closed",
    "abandoned",
    "budget",
    "task_budget",
    "cannot_dispatch",
    "executor_failed",
    "not_landed",
]

PAUSE_REASONS: tuple[Reason, ...] = ("budget", "cannot_dispatch")
"""These entries belong to a project. Before journal format 3 they were also recorded on its next task."""


class Action(NamedTuple):
    step: Step
    button: str = ""
    """Its label on the board. An action without one needs a terminal."""
    needs_pin: bool = False
    only_in: tuple[str, ...] = ()
    """The statuses that allow it, unless all do."""


def _resolve(choice: str, to: str, button: str = "", *, needs_pin: bool = False) -> Action:
    return Action(Step(to, "resolve_task", choice=choice), button or choice.capitalize(), needs_pin)


_ACCEPT = Action(Step("accept it", "accept"), "Accept", only_in=("REPORTED",))
_RETURN = Action(Step("return it to its author", "request_rework"), "Return", only_in=("REPORTED",))
_FAIL = Action(Step("close it as failed", "mark_failed"), "Fail", only_in=("DELEGATED", "REPORTED", "REWORK"))
_DROP = Action(Step("drop it", "drop_task"), "Drop", only_in=("DRAFT",))
_ANY_TIME = (_ACCEPT, _RETURN, _FAIL, _DROP)
_RETRY = Action(Step("review it again", "retry_review"), "Review again", needs_pin=True)
_JUDGE = (Action(Step("read the work", "task_diff"), needs_pin=True), _ACCEPT, _RETURN, _RETRY, _FAIL)
_STOPPED = (
    _resolve("continue", "draft a successor"),
    _resolve("recheck", "review the same work again", needs_pin=True),
    _resolve("dismiss", "end the matter"),
)
_TRY_AGAIN = (
    _resolve("continue", "have autopilot try afresh", "Try afresh"),
    _resolve("dismiss", "keep agents from it"),
)
_NOT_LANDED = (
    _resolve("continue", "draft a follow-up task"),
    _resolve("recheck", "try the landing again", "Land again"),
    _resolve("dismiss", "leave the work off the branch"),
)


def _first(to: str, tool: str = "set_policy") -> tuple[Action, ...]:
    return (Action(Step(to, tool), needs_pin=True), *_JUDGE)


def _paused(to_resume: str, other: Step) -> tuple[Action, ...]:
    return (Action(Step(to_resume, "resume_dispatch"), "Resume"), Action(other))


ENTRIES: dict[str, tuple[str, tuple[Action, ...]]] = {
    "rework_limit": ("Returned too often", _STOPPED),
    "failed": ("Failed", _STOPPED),
    "no_verdict": ("No verdict", _first("find what is wrong with the reviewer", "doctor")),
    "no_reviewer": ("Yours to review", _first("name a reviewer in `review.reviewers`")),
    "cannot_run": ("Checks cannot run", _first("give the checks their `review.setup` and `review.copy`")),
    "disputed": ("Disputed", _first("correct the criteria", "amend_task")),
    "flagged": ("Unanswered flag", _JUDGE),
    "red_baseline": ("Red on the base too", _first("list the tests in `review.known_failures`")),
    "blocker_closed": ("Blocker closed", (_resolve("dismiss", "go on without the blocker"), *_ANY_TIME)),
    "abandoned": (
        "Abandoned",
        (Action(Step("take it yourself", "delegate")), _resolve("dismiss", "leave it for an agent"), _FAIL),
    ),
    "task_budget": ("Its budget is spent", _TRY_AGAIN),
    "executor_failed": ("The executor keeps failing", _TRY_AGAIN),
    "not_landed": ("Accepted, but not landed", _NOT_LANDED),
    "budget": ("Today's budget is spent", _paused("grant today's budget again", Step("raise `per_day`", "set_policy"))),
    "cannot_dispatch": (
        "No executor can start",
        _paused("go on, once that is fixed", Step("find the cause", "doctor")),
    ),
    "passphrase_reset": ("The passphrase was reset", ()),
    "unconfirmed_project": ("A project is not confirmed", ()),
}
"""Each reason's heading and actions. The rules, the tools, the command line and the board all read this table."""


def actions(reason: str | None, status: str = "", *, is_pinned: bool = False) -> list[Action]:
    """Give what the person can do about an entry. With no reason, what they can do with any task in this status."""
    listed = ENTRIES[reason][1] if reason else _ANY_TIME
    return [each for each in listed if (is_pinned or not each.needs_pin) and status in (each.only_in or (status,))]


def advice(offered: list[Action]) -> str:
    """Names no tool, since it is mostly an agent that reads it."""
    return f"The person can: {'; '.join(each.step.to for each in offered)}. `verdictd inbox` has the commands."
