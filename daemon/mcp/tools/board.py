"""Opening the board."""

from typing import Any, Protocol

from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.commands import Request
from verdictd.protocol.identity import require_person


class OpenBoard(Request, frozen=True):
    pass


class BoardLinks(Protocol):
    async def links(self, person: Caller) -> dict[str, Any]: ...


@reads(shown_to=UNLISTED)
async def open_board(call: Call, request: OpenBoard, board: BoardLinks) -> dict[str, Any]:
    """Serve the board on loopback, and give a link that signs one browser in."""
    require_person(call.caller.actor, "open the board")
    return await board.links(call.caller)
