"""Opening the board."""

from typing import Any

from verdictd.daemon.board.listeners import ports_of
from verdictd.daemon.board.sessions import CODE_LIFE_S
from verdictd.daemon.mcp.tool import UNLISTED, Call, reads
from verdictd.protocol.commands import Request
from verdictd.protocol.identity import require_person


class OpenBoard(Request, frozen=True):
    pass


@reads(shown_to=UNLISTED)
async def open_board(call: Call, request: OpenBoard) -> dict[str, Any]:
    """Serve the board on loopback, and give a link that signs one browser in."""
    require_person(call.caller.actor, "open the board")
    ports = ports_of(call.app)
    url = await ports.board_url()
    # A fragment is never sent in a request, so a link preview or a prefetch cannot use the code up.
    link = f"{url}/#enter={ports.sessions.invite(call.caller)}"
    # Agents can read a file, so the link in one must not be enough.
    guarded = call.app.registry.hash_digest and f"{url}/#unlock={ports.sessions.invite(call.caller, asks=True)}"
    return {"link": link, "link_for_a_file": guarded or link, "expires_in_s": CODE_LIFE_S}
