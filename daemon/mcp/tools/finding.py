"""What a command line leaves unsaid: which project, which task, and where in the log to start."""

from typing import Annotated, Any

from msgspec import Meta

from verdictd.daemon.journal import events
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.replies import OfAnyProject
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.mcp.tools.reading import events_of
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import own_project
from verdictd.protocol.commands import Request
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.task import Task

_NAMESAKES_READ_MAX = 200
_NAMESAKES_SHOWN_MAX = 8
_NAME_CHARS_SHOWN_MAX = 600


class FindTask(Request, frozen=True):
    name: str
    project: str | None = None


class LogStart(Request, frozen=True):
    count: Annotated[int, Meta(ge=0, le=10_000)]
    task_id: str | None = None
    project: str | None = None


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def whereabouts(call: Call, request: OfAnyProject) -> dict[str, Any]:
    """Who the caller is, and the project that it names, else the one whose work tree it is in, else null."""
    registry, actor = call.registry, call.caller.actor
    project = registry.project(request.project).name if request.project else own_project(registry, call.caller)
    caller = {"caller_kind": actor.kind, "caller_name": actor.name}
    return {"project": project, **caller, "has_passphrase": registry.hash_digest is not None}


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def find_task(call: Call, request: FindTask) -> dict[str, Any]:
    """The id of the task that `name` stands for: an id, an id without its project, a slug, or project/slug.
    Of several with one slug, it is the only one that is still open or waits for the person."""
    journal, name = call.journal, request.name
    for task in map(journal.task, (name, f"{request.project}/{name}")):
        if task and call.caller.reaches(task.project):
            return {"task_id": task.id}
    project, _, slug = name.partition("/") if "/" in name else (request.project, "", name)
    found = tasks.with_slug(journal.db, slug, call.scope(project), _NAMESAKES_READ_MAX)
    found = [task for task in found if call.caller.reaches(task.project)]
    live = [task for task in found if not task.is_closed or task.needs_user]
    if len(candidates := live or found) == 1:
        return {"task_id": candidates[0].id}
    if candidates:
        raise Refused("invalid_argument", f"{slug!r} stands for several tasks. Name one:{_listed(candidates)}")
    # Another project's task is only ever suggested, so that a slip cannot act on it.
    if elsewhere := tasks.with_slug(journal.db, slug, call.scope(None), _NAMESAKES_SHOWN_MAX):
        raise Refused("not_found", f"There is no task {slug!r} in this project. Elsewhere:{_listed(elsewhere)}")
    raise no_such_task(name[:_NAME_CHARS_SHOWN_MAX])


def _listed(found: list[Task]) -> str:
    return "".join(f"\n  {task.id} ({task.status})" for task in found[:_NAMESAKES_SHOWN_MAX])


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def log_start(call: Call, request: LogStart) -> dict[str, Any]:
    """The cursor from which list_events gives the last `count` events."""
    return {
        "cursor": str(
            events.seq_back(call.journal.db, events_of(call, request.task_id, request.project), request.count)
        )
    }
