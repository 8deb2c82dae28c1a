"""Holding a token to its projects. Whatever lies outside them is answered as if it did not exist."""

import re
from typing import Any

import msgspec

from verdictd.daemon.host.plaintext import map_texts
from verdictd.daemon.mcp.tool import Tool
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.refusals import Refused, no_such_project, no_such_task

_TASK_FIELDS = ("task_id", "from_task_id", "to_task_id")
_TASK_ID = re.compile(r"(?<![a-z0-9-])[a-z0-9-]+/[\w.-]*\w")
_HIDDEN = "(a task of another project)"


def can_be_limited(tool: Tool) -> bool:
    return tool.keeps_to_scope or not {"project", *_TASK_FIELDS}.isdisjoint(tool.request_type.__struct_fields__)


def require_in_scope(call: Call, tool: Tool, request: Request) -> None:
    """A tool that says nothing about scope is closed to a limited token, unless the request names its projects."""
    project = getattr(request, "project", None)
    task_ids = [task_id for field in _TASK_FIELDS if (task_id := getattr(request, field, None))]
    if project and not call.caller.reaches(project):
        raise no_such_project(project)
    for task_id in task_ids:
        task = call.journal.task(task_id)
        if not call.caller.reaches(task.project if task else task_id.partition("/")[0]):
            raise no_such_task(task_id)
    if not (project or task_ids or tool.keeps_to_scope):
        limited_to = ", ".join(call.caller.projects or ())
        raise Refused("forbidden", f"Your token is limited to {limited_to}, and this call reaches beyond that.")


def without_other_tasks(call: Call, reply: Any) -> Any:
    """A task can be linked to, wait for, or share a work tree with a task of another project, and then names it."""

    def shown(task_id: str) -> str:
        is_known = "/" in task_id and task_id.partition("/")[0] in call.registry.projects
        task = call.journal.task(task_id) if is_known else None
        return _HIDDEN if task and not call.caller.reaches(task.project) else task_id

    return map_texts(msgspec.to_builtins(reply), lambda text: _TASK_ID.sub(lambda it: shown(it[0]), shown(text)))
