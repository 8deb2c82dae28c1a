"""Incidents and releases."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal.projections import incidents, releases
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Paged, PagedOfAnyProject, page, wire_size
from verdictd.daemon.mcp.tool import reads, writes
from verdictd.daemon.mcp.views import clipped_payload
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import own_project
from verdictd.protocol.commands import Request
from verdictd.protocol.events import IncidentRecorded, Record, Released, ReleaseNote
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import require_text
from verdictd.protocol.tasks.releases import decide_release


class RecordIncident(Request, frozen=True):
    description: str
    lesson: str
    task_id: str | None = None


class ListIncidents(Paged, frozen=True, kw_only=True):
    project: str | None = None
    task_id: str | None = None


class RecordRelease(Request, frozen=True):
    project: str
    items: tuple[str, ...]
    ref: Annotated[str, Meta(description="tag or commit")] | None = None
    summary: str | None = None
    notes: tuple[ReleaseNote, ...] = ()


def _view(record: Record) -> dict[str, Any]:
    about = {"seq": record.seq, "task_id": record.task_id, "project": record.project, "at": record.at}
    about["recorded_by"] = record.actor.name
    return about | clipped_payload(record, BODY_BYTES_MAX - wire_size(about))


def _answer_with_record(call: Call, outcome: Outcome) -> dict[str, Any]:
    return {"recorded": True} | _view(outcome.records[0])


@writes(answer=_answer_with_record, keeps_to_scope=True)
async def record_incident(call: Call, request: RecordIncident) -> Outcome:
    """Record what went wrong and its lesson, for later searches."""
    registry = call.registry
    event = IncidentRecorded(require_text("description", request.description), request.lesson)
    prefix = (request.task_id or "").partition("/")[0]
    project = prefix if prefix in registry.projects else own_project(registry, call.caller)
    project = project or next(iter(call.caller.projects or ()), None)
    return await call.ledger.record(event, call.origin, project=project, task_id=request.task_id)


@reads(keeps_to_scope=True)
async def list_incidents(call: Call, request: ListIncidents) -> dict[str, Any]:
    """List incidents, newest first."""
    equal = request.filters("task_id") | {"project": call.scope(request.project)}
    rows = incidents.newest_first(call.journal.db, equal, request.size + 1, request.numeric_cursor)
    return page(((number, {"id": number} | _view(record)) for number, record in rows), request.size)


@writes(answer=_answer_with_record)
async def record_release(call: Call, request: RecordRelease) -> Outcome:
    """Record what went out. An item that is a task id marks it shipped, and must be ACCEPTED."""
    project = call.registry.project(request.project).name
    for task in filter(None, (call.journal.task(item.strip()) for item in request.items)):
        if not call.caller.reaches(task.project):
            raise Refused("forbidden", "An item is a task that your token does not reach. Leave it out.")
    event = decide_release(Released(**asdict(request)), call.journal.task)
    if strays := [item for item in event.items if item.startswith(f"{project}/") and not call.journal.task(item)]:
        call.notices.append(f"These name no task, so they ship none: {', '.join(strays)[:300]}.")
    return await call.ledger.record(event, call.origin, project=project)


@reads(keeps_to_scope=True)
async def list_releases(call: Call, request: PagedOfAnyProject) -> dict[str, Any]:
    """List releases, newest first."""
    records = releases.newest_first(
        call.journal.db, call.scope(request.project), request.size + 1, request.numeric_cursor
    )
    return page(((record.seq, _view(record)) for record in records), request.size)
