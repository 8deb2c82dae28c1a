"""Searching the journal."""

from datetime import date
from typing import Annotated, Any

from msgspec import Meta

from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, clip, leading, wire_size
from verdictd.daemon.mcp.tool import reads
from verdictd.daemon.search.hits import Hit, find
from verdictd.daemon.search.index import Index
from verdictd.daemon.search.ranking import Scope
from verdictd.daemon.search.words import terms
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import own_project
from verdictd.protocol.commands import Request
from verdictd.protocol.tasks.task import Status

_HITS_MAX = 50
_QUERY_CHARS_MAX = 10_000
_QUERY_TERMS_MAX = 64


class SearchPrecedents(Request, frozen=True):
    query: str
    limit: Annotated[int, Meta(ge=1)] = 5
    project: str | None = None
    status: Status | None = None
    since: date | None = None
    until: date | None = None
    full: bool = False


@reads(keeps_to_scope=True)
async def search_precedents(call: Call, request: SearchPrecedents, index: Index) -> dict[str, Any]:
    """Search earlier tasks, reports, findings, artifacts and incidents by words, in English or Russian."""
    registry = call.registry
    project = registry.project(request.project).name if request.project else None
    own = own_project(registry, call.caller)
    scope = Scope(call.scope(project), request.status, request.since, request.until, own)
    limit = min(request.limit, _HITS_MAX)
    found = await index.search(
        lambda db: find(db, _terms(request.query, call.notices), scope, limit, full=request.full)
    )
    return _fitted(found, call.notices)


def _terms(query: str, notices: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(terms(query[:_QUERY_CHARS_MAX]).split()))
    if len(distinct) > _QUERY_TERMS_MAX or len(query) > _QUERY_CHARS_MAX:
        notices.append("The query is long, so only its beginning was used. A few telling words find more.")
    return distinct[:_QUERY_TERMS_MAX]


def _fitted(found: dict[str, list[Hit]], notices: list[str]) -> dict[str, list[Hit]]:
    """Each list gets an equal share of the reply, and passes on what it does not need."""
    if wire_size(found) <= BODY_BYTES_MAX:
        return found
    notices.append("The reply was full, so texts were cut or hits left out. Narrow the query, or lower `limit`.")
    room = BODY_BYTES_MAX
    for position, name in enumerate(sorted(found, key=lambda name: wire_size(found[name]))):
        share = room // (len(found) - position)
        found[name] = leading((clip(hit, share, "list_incidents has it all") for hit in found[name]), share)
        room -= wire_size(found[name])
    return found
