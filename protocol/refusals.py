"""The one way to say no."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Code = Literal[
    "invalid_argument",
    "not_found",
    "unknown_project",
    "bad_transition",
    "task_exists",
    "lease_held",
    "not_eligible",
    "blocked",
    "empty_change",
    "shared_tree",
    "self_acceptance",
    "stale",
    "forbidden",
    "unauthorized",
    "criteria_frozen",
    "reserved_title",
    "policy",
    "too_large",
    "busy",
    "storage",
]

_CHARS_MAX = 2000


class Step(NamedTuple):
    """One thing to do next. Each interface spells it in its own way. With no tool or argument, it is the person's."""

    to: str
    tool: str = ""
    passing: Sequence[str] = ()
    """The names of arguments, of which any one will do."""
    choice: str = ""
    """The `action` of resolve_task."""

    def sentence(self, call: str, names: list[str]) -> str:
        options = " or ".join(names)
        how = f"{call} with {options}" if call and options else f"pass {options}" if options else call
        return f"To {self.to}, {how or 'ask the person'}."


class Refused(Exception):
    """A request that was turned down, with what to do next."""

    def __init__(self, code: Code, problem: str, *steps: Step) -> None:
        self.code, self.problem, self.steps = code, problem, steps
        self.message = " ".join([problem, *map(_for_tools, steps)])
        super().__init__(self.message)

    def as_json(self) -> dict[str, Any]:
        steps = [{name: part for name, part in zip(Step._fields, step, strict=True) if part} for step in self.steps]
        whole = {"error": self.code, "message": self.message[:_CHARS_MAX]}
        return whole | ({"problem": self.problem[:_CHARS_MAX], "next": steps} if steps else {})

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Refused:
        return cls(
            body["error"], body.get("problem", body["message"]), *(Step(**each) for each in body.get("next", ()))
        )


def _for_tools(step: Step) -> str:
    return step.sentence(
        step.tool and f"call {step.tool}", [f"`{name}`" for name in (*step.passing, step.choice) if name]
    )


def no_such_task(task_id: str) -> Refused:
    return Refused("not_found", f"There is no task {task_id!r}.", Step("see the ids", "list_tasks"))


def no_such_project(name: str) -> Refused:
    steps = (Step("see the names", "list_projects"), Step("add it", "register_project"))
    return Refused("unknown_project", f"No project is called {name!r}.", *steps)


WAIT_FOR_VERDICT = Step("get the verdict", "wait_for_task")
TAKE_IT = Step("take it", "delegate")
GIVE_UP = Step("give up", "mark_failed")
DISPUTE_IT = Step("say why a check or a finding is wrong", "submit_report", ("dispute",))
OTHER_SLUG = Step("draft a new task", passing=("slug",))
SEE_POLICY = Step("see every key", "get_policy")
