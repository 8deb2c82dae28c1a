"""MCP over Streamable HTTP, for bearer tokens only.

It keeps no sessions: every request shows its token, so a revocation or a restart takes no tidying up.
"""

from collections.abc import AsyncIterator
from contextlib import nullcontext

import anyio
from anyio.abc import TaskGroup
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from verdictd.daemon.board.routes import bearer_token
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.server import Peer, build_server
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.limits import REQUEST_BYTES_MAX
from verdictd.protocol.refusals import Refused

_KEEP_ALIVE_S = 30


class McpEndpoint:
    def __init__(self, toolbox: Toolbox, group: TaskGroup) -> None:
        self._toolbox, self._group = toolbox, group
        self._lingering: dict[str, anyio.CancelScope] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller = self._admit(request)
        peer = Peer(self._toolbox, caller)
        with peer.attached():
            if request.method == "GET":
                await StreamingResponse(_keep_alive(peer), media_type="text/event-stream")(scope, receive, send)
                return
            server = build_server()
            server.lifespan = lambda _: nullcontext(peer)
            manager = StreamableHTTPSessionManager(
                server,
                stateless=True,
                json_response=True,
                max_request_body_size=REQUEST_BYTES_MAX,
                json_cancel_on_disconnect=True,
            )
            async with manager.run():
                await manager.handle_request(scope, receive, send)
            self._linger(peer, caller.actor.id)

    def _admit(self, request: Request) -> Caller:
        token = bearer_token(request)
        try:
            return self._toolbox.authenticator.admit(token=token, via="mcp")
        except Refused:
            raise Refused(
                "unauthorized",
                "The token is missing, unknown or revoked. The person makes one with `verdictd token`; "
                "send it as `Authorization: Bearer TOKEN`.",
            ) from None

    def _linger(self, peer: Peer, actor_id: str) -> None:
        """Not every client opens a stream, so a holder also counts as connected for one lease length after a call."""
        held = tasks.held_by(self._toolbox.journal.db, actor_id)
        if not held:
            return
        if actor_id not in self._lingering:
            self._lingering[actor_id] = anyio.CancelScope()
            self._group.start_soon(self._stay_attached, peer, actor_id)
        self._lingering[actor_id].deadline = anyio.current_time() + max(task.holding.lease_seconds for task in held)

    async def _stay_attached(self, peer: Peer, actor_id: str) -> None:
        with self._lingering[actor_id], peer.attached():
            await anyio.sleep_forever()
        del self._lingering[actor_id]


async def _keep_alive(peer: Peer) -> AsyncIterator[bytes]:
    """Feed the stream that clients open for a server's messages. While it is open, its client is connected."""
    while True:
        yield b": connected\n\n"
        with anyio.move_on_after(_KEEP_ALIVE_S):
            await peer.until_revoked()
            return
