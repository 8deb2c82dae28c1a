"""Project names, slugs and task ids."""

import re
from datetime import date

from verdictd.protocol.limits import NAME_CHARS_MAX
from verdictd.protocol.refusals import Refused

GENERAL = "_general"
"""Stands for the task id of events that belong to no task."""

_NAME = re.compile(r"[a-z0-9-]+")
_DATE_PREFIX = re.compile(r"\A\d{4}-\d{2}-\d{2}-")


def check_name(field: str, value: str) -> None:
    if len(value) > NAME_CHARS_MAX:
        raise Refused("too_large", f"`{field}` is over {NAME_CHARS_MAX} characters. Shorten it.")
    if not _NAME.fullmatch(value):
        raise Refused("invalid_argument", f"`{field}` may hold only a-z, 0-9 and hyphens, as in 'fix-login'.")


def new_task_id(project: str, slug: str | None, task_id: str | None, today: date) -> str:
    if task_id is None:
        if slug is None:
            raise Refused("invalid_argument", "Pass `slug`, such as 'fix-login', or a whole `task_id`.")
        check_name("slug", slug)
        return f"{project}/{today.isoformat()}-{slug}"
    if len(task_id) > 3 * NAME_CHARS_MAX:
        raise Refused("too_large", f"`task_id` is over {3 * NAME_CHARS_MAX} characters. Shorten it.")
    if not (task_id.startswith(f"{project}/") and slug_of(task_id) and task_id.isprintable()):
        raise Refused("invalid_argument", f"`task_id` must be '{project}/' followed by printable text.")
    return task_id


def slug_of(task_id: str) -> str:
    return _DATE_PREFIX.sub("", task_id.partition("/")[2])


def successor_id(task_id: str, attempt: int) -> str:
    return f"{task_id}-{attempt}"
