"""The entries of the inbox that belong to no task."""

from typing import Any

from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, leading
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.projects.alerts import alerts


class ListAlerts(Request, frozen=True):
    project: str | None = None


@reads(shown_to=PERSON_ONLY, keeps_to_scope=True)
async def list_alerts(call: Call, request: ListAlerts) -> dict[str, Any]:
    """The inbox's entries that belong to no task, such as a pause of autopilot."""
    found = alerts(call.registry, call.ledger.clock.now(), request.project)
    shown = (each for each in found if call.caller.reaches(each.project))
    return {"items": leading(shown, BODY_BYTES_MAX), "next_cursor": None}
