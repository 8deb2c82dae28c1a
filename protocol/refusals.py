"""The one way to say no."""

from typing import Literal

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


class Refused(Exception):
    """A request that was turned down. The message says what to do next."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def no_such_task(task_id: str) -> Refused:
    return Refused("not_found", f"There is no task {task_id!r}. list_tasks shows the ids.")


def no_such_project(name: str) -> Refused:
    return Refused(
        "unknown_project", f"No project is called {name!r}. See list_projects, or add it with register_project."
    )
