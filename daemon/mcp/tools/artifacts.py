"""Artifacts: specs, plans, decisions and notes."""

from typing import Any

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal.projections import artifacts
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Offset, Paged, RowId, excerpts, page, wire_size
from verdictd.daemon.mcp.tool import Call, reads, writes
from verdictd.protocol.commands import Request
from verdictd.protocol.events import ArtifactKind, ArtifactRecorded
from verdictd.protocol.notes import is_reserved_title
from verdictd.protocol.refusals import Refused


class RecordArtifact(Request, frozen=True):
    project: str
    kind: ArtifactKind
    title: str
    body: str
    task_id: str | None = None


class GetArtifact(Request, frozen=True):
    id: RowId
    offset: Offset = 0


class ListArtifacts(Paged, frozen=True, kw_only=True):
    project: str | None = None
    kind: ArtifactKind | None = None
    task_id: str | None = None


def _answer_with_artifact(call: Call, outcome: Outcome) -> dict[str, Any]:
    return artifacts.newest_first(call.app.journal.db, {"seq": outcome.records[0].seq}, 1)[0]


@writes(answer=_answer_with_artifact)
async def record_artifact(call: Call, request: RecordArtifact) -> Outcome:
    """Store a document. The same project and title again makes a new version."""
    project = call.app.registry.project(request.project).name
    if is_reserved_title(request.title):
        raise Refused(
            "reserved_title", "Only the daemon writes `acceptance:` notes. Call wait_for_task for the verdict."
        )
    event = ArtifactRecorded(project=project, kind=request.kind, title=request.title, body=request.body)
    return await call.app.ledger.record(event, call.origin, project=project, task_id=request.task_id)


@reads()
async def get_artifact(call: Call, request: GetArtifact) -> dict[str, Any]:
    """One artifact with its body."""
    db = call.app.journal.db
    for found in artifacts.newest_first(db, {"id": request.id}, 1):
        return found | excerpts(
            {"body": artifacts.body(db, request.id)}, request.offset, BODY_BYTES_MAX - wire_size(found)
        )
    raise Refused("not_found", f"There is no artifact {request.id}. list_artifacts shows the ids.")


@reads()
async def list_artifacts(call: Call, request: ListArtifacts) -> dict[str, Any]:
    """List artifacts without their bodies, newest first."""
    equal = request.filters("project", "kind", "task_id")
    rows = artifacts.newest_first(call.app.journal.db, equal, request.size + 1, request.numeric_cursor)
    return page(((row["id"], row) for row in rows), request.size)
