"""Serving a port: which requests get in, and which part answers them."""

import logging
import os
import re
import socket
from ipaddress import ip_address

import anyio
import structlog
from anyio.abc import TaskGroup
from hypercorn.config import Config
from hypercorn.trio import serve
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from verdictd.daemon.board.mcp_endpoint import McpEndpoint
from verdictd.daemon.board.routes import board_routes
from verdictd.daemon.board.sessions import Sessions
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.wording.steps import for_the_shell
from verdictd.protocol.limits import CONNECTIONS_MAX
from verdictd.protocol.refusals import Code, Refused

_MCP_PATH = "/mcp"
_RESTART_DELAY_S = 0.1
# Any port, since a forwarded one (ssh -L) has another number.
_LOOPBACK_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d{1,5})?")
_STATUS: dict[Code, int] = {"unauthorized": 401, "forbidden": 403, "not_found": 404, "too_large": 413, "busy": 503}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
log = structlog.get_logger()


async def serve_http(toolbox: Toolbox, sessions: Sessions, group: TaskGroup, listener: socket.socket) -> None:
    site = Starlette(
        routes=[Route(_MCP_PATH, McpEndpoint(toolbox, group)), *board_routes(toolbox, sessions)],
        middleware=[Middleware(RequestFilter)],
        exception_handlers={Refused: _refusal, ClientDisconnect: lambda *_: Response(status_code=400)},
    )
    config = Config()
    config.errorlog = logging.getLogger("hypercorn")
    config.include_server_header = False
    while True:
        config.bind = [f"fd://{os.dup(listener.fileno())}"]
        try:
            await serve(site, config, mode="asgi")  # type: ignore[arg-type]
        except Exception:
            # The restart boundary: an error in one connection ends Hypercorn, and must not end the daemon.
            log.exception("http_crashed")
            await anyio.sleep(_RESTART_DELAY_S)


def _refusal(_: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refused)
    headers = {"www-authenticate": "Bearer"} if refusal.code == "unauthorized" else None
    return JSONResponse(
        {"error": refusal.code, "message": for_the_shell(refusal)}, _STATUS.get(refusal.code, 400), headers
    )


class RequestFilter:
    def __init__(self, app: ASGIApp) -> None:
        self._inner = app
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._inner(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif refusal := self._objection(scope):
            await _refusal(Request(scope), refusal)(scope, receive, send_with_headers)
        else:
            self._requests += 1
            try:
                await self._inner(scope, receive, send_with_headers)
            finally:
                self._requests -= 1

    def _objection(self, scope: Scope) -> Refused | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        is_local = bool(_LOOPBACK_HOST.fullmatch(host)) and ip_address(scope["client"][0]).is_loopback
        is_own_page = is_local and origin == f"http://{host}"
        if origin is not None and not is_own_page:
            return Refused("forbidden", "Pages from other origins may not call verdictd.")
        # A container has its own name for this machine, and a page that rebinds a name has no token.
        if scope["path"] != _MCP_PATH:
            if not is_local:
                return Refused("forbidden", "The board is served on loopback only. Open it with `verdictd board`.")
            if scope["method"] == "POST" and not is_own_page:
                return Refused("forbidden", "Only the board's own page may post to it.")
        if self._requests >= CONNECTIONS_MAX:
            return Refused("busy", f"The daemon has {CONNECTIONS_MAX} requests under way. Try again later.")
        return None
