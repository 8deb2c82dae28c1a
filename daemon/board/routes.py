"""The board's URLs. The page itself is static and public; all that it shows comes from /api, with a session."""

import sqlite3
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import anyio
import msgspec
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from verdictd.actors.feed import Feed
from verdictd.daemon.board import pages
from verdictd.daemon.board.answers import PostedAnswer, give
from verdictd.daemon.board.sessions import Sessions
from verdictd.daemon.journal import events
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.limits import REQUEST_BYTES_MAX
from verdictd.protocol.refusals import Refused

_COALESCE_S = 0.3
_CODE_BYTES_MAX = 8000


class _Entry(msgspec.Struct):
    code: str
    passphrase: str = ""


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def board_routes(toolbox: Toolbox, sessions: Sessions) -> list[BaseRoute]:
    def person(request: Request) -> Caller:
        return sessions.person(bearer_token(request))

    async def enter(request: Request) -> Response:
        entry = await _body(request, _Entry, _CODE_BYTES_MAX)
        return JSONResponse({"session": await sessions.enter(entry.code, entry.passphrase)})

    async def view(request: Request) -> Response:
        return HTMLResponse(await pages.view(toolbox, person(request), request.query_params))

    async def diff(request: Request) -> Response:
        return HTMLResponse(await pages.diff(toolbox, person(request), request.query_params.get("task", "")))

    async def answer(request: Request) -> Response:
        return JSONResponse(
            {"done": await give(toolbox, person(request), await _body(request, PostedAnswer, REQUEST_BYTES_MAX))}
        )

    async def changes(request: Request) -> Response:
        person(request)
        stream = announce_changes(toolbox.journal.db, toolbox.ledger.feed, request.query_params.get("task") or None)
        return StreamingResponse(stream, media_type="text/event-stream")

    return [
        Route("/api/enter", enter, methods=["POST"]),
        Route("/api/view", view),
        Route("/api/diff", diff),
        Route("/api/answer", answer, methods=["POST"]),
        Route("/api/changes", changes),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]


async def _body[T](request: Request, shape: type[T], bytes_max: int) -> T:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > bytes_max:
            raise Refused("too_large", f"A request holds at most {bytes_max} bytes. Shorten the text.")
    try:
        return msgspec.json.decode(body, type=shape)
    except ValueError as error:
        raise Refused("invalid_argument", f"The request is malformed: {error}. Reload the page.") from None


async def announce_changes(db: sqlite3.Connection, feed: Feed, task_id: str | None) -> AsyncIterator[bytes]:
    """Send one message at once, then one after each commit. A burst of commits makes one."""
    latest = partial(events.seq_back, db, {"task_id": task_id})
    while True:
        announced = latest()
        yield b"data: changed\n\n"
        await anyio.sleep(_COALESCE_S)
        if latest() == announced:
            await feed.wait_for_change(task_id)
