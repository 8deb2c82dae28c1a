"""Artifacts: specs, plans, decisions and notes."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.projections import artifacts
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Offset, Paged, RowId, excerpts, page, wire_size
from verdictd.daemon.mcp.tool import reads, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.events import ArtifactKind, ArtifactRecorded
from verdictd.protocol.refusals import WAIT_FOR_VERDICT, Refused, Step
from verdictd.protocol.review.adr import require_form
from verdictd.protocol.tasks.notes import is_reserved_title


class RecordArtifact(Request, frozen=True):
    project: str
    kind: ArtifactKind
    title: str
    body: str
    task_id: str | None = None
    paths: Annotated[tuple[str, ...], Meta(description="adr: globs it covers; default all")] = ()
    supersedes: Annotated[tuple[int, ...], Meta(description="adr: ids it replaces")] = ()


class GetArtifact(Request, frozen=True):
    id: RowId
    offset: Offset = 0


class ListArtifacts(Paged, frozen=True, kw_only=True):
    project: str | None = None
    kind: ArtifactKind | None = None
    task_id: str | None = None


def _answer_with_artifact(call: Call, outcome: Outcome) -> dict[str, Any]:
    [artifact] = artifacts.newest_first(call.journal.db, {"seq": outcome.records[0].seq}, 1)
    if artifact.get("adr_status") == "proposed":
        call.notices.append(
            "This ADR is proposed. It comes into force when the person confirms it, or when the task in `task_id` "
            "is reported after now and accepted."
        )
    return artifact


@writes(answer=_answer_with_artifact)
async def record_artifact(call: Call, request: RecordArtifact) -> Outcome:
    """Store a document. The same project and title again makes a new version. An adr needs
    `## Context` and `## Decision`; record it with its task_id before you report."""
    project = call.registry.project(request.project).name
    if is_reserved_title(request.title):
        raise Refused("reserved_title", "Only the daemon writes `acceptance:` notes.", WAIT_FOR_VERDICT)
    if request.kind == "adr":
        _check_adr(call, request, project)
    elif request.paths or request.supersedes:
        raise Refused("invalid_argument", "`paths` and `supersedes` are for the kind adr. Leave them out.")
    event = msgspec.convert(request, ArtifactRecorded, from_attributes=True)
    return await call.ledger.record(event, call.origin, project=project, task_id=request.task_id)


def _check_adr(call: Call, request: RecordArtifact, project: str) -> None:
    require_form(request.body, request.paths, request.supersedes)
    in_force = {adr.id for adr in adrs.versions(call.journal.db, project) if adr.in_force_seq}
    if others := [old for old in request.supersedes if old not in in_force]:
        problem = f"`supersedes` names {others[0]}, which is not an ADR in force in {project}."
        raise Refused("invalid_argument", problem, Step("see those", "list_artifacts"))


@reads(keeps_to_scope=True)
async def get_artifact(call: Call, request: GetArtifact) -> dict[str, Any]:
    """One artifact with its body."""
    db = call.journal.db
    for found in artifacts.newest_first(db, {"id": request.id, "project": call.scope(None)}, 1):
        event = artifacts.recorded(db, request.id)
        if event.kind == "adr":
            found |= {"paths": event.paths, "supersedes": event.supersedes}
        return found | excerpts({"body": event.body}, request.offset, BODY_BYTES_MAX - wire_size(found))
    raise Refused("not_found", f"There is no artifact {request.id}.", Step("see the ids", "list_artifacts"))


@reads(keeps_to_scope=True)
async def list_artifacts(call: Call, request: ListArtifacts) -> dict[str, Any]:
    """List artifacts without their bodies, newest first."""
    equal = request.filters("kind", "task_id") | {"project": call.scope(request.project)}
    rows = artifacts.newest_first(call.journal.db, equal, request.size + 1, request.numeric_cursor)
    return page(((row["id"], row) for row in rows), request.size)
