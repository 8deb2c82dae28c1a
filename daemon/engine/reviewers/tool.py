"""The one tool of a reviewing CLI: it reads the brief and runs commands in the sandbox, and the daemon sees both."""

import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import anyio
import mcp_types as types
import structlog
import trio
from anyio import to_thread
from mcp.server import Server, ServerRequestContext
from mcp.server.runner import serve_dual_era_loop
from msgspec import Meta

from verdictd.daemon.engine.briefs import quoted
from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.reviewers import tool_relay
from verdictd.daemon.engine.reviewers.brief import Pages
from verdictd.daemon.host.agents.base import TOOL, TOOL_SERVER
from verdictd.daemon.host.rpc.arguments import decode_arguments, schema_of
from verdictd.daemon.host.rpc.wire import Wire
from verdictd.daemon.host.sandbox.caps import OverCap
from verdictd.daemon.host.tail import Tail
from verdictd.protocol.commands import Request
from verdictd.protocol.limits import COMMAND_CHARS_MAX
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.verdict import NoVerdict, Verdict, parse_verdict

_OUTPUT_BYTES_MAX = 12_000
_OUTPUT_LINES_MAX = 800
_LISTED_COMMANDS_MAX = 100
_LISTED_CHARS_MAX = 300
_DESCRIPTION = (
    "Your only way to see the work. Pass `page` to read that page of the brief, starting with 1. Or pass `command` to "
    "run it with sh in a sandboxed checkout of the work: read files, search, run tests. Each command starts afresh in "
    "the project's folder."
)
log = structlog.get_logger()


class _Arguments(Request, frozen=True):
    page: Annotated[int, Meta(description="a page of the brief")] | None = None
    command: Annotated[str, Meta(max_length=COMMAND_CHARS_MAX, description="a shell command")] | None = None


class ReviewTool:
    def __init__(self, brief: Pages, work: Checkout) -> None:
        self._brief = brief
        self._work = work
        self._turn = anyio.Lock()  # Two commands at once would start the same services on the same files.
        self._pages_read: set[int] = set()
        self._commands: list[str] = []

    def verdict_in(self, answer: str) -> Verdict:
        """Read the reviewer's answer, and hold it to what the reviewer has seen."""
        if not self._pages_read:
            raise NoVerdict("it made no successful tool call, so it has not seen the work")
        verdict, unread = parse_verdict(answer), set(range(1, self._brief.required + 1)) - self._pages_read
        if verdict.verdict == "accept" and unread:
            raise NoVerdict(f"it accepted without reading page {min(unread)} of the brief")
        return verdict

    @property
    def record(self) -> tuple[str, ...]:
        unlisted = len(self._commands) - _LISTED_COMMANDS_MAX
        return (
            f"read {len(self._pages_read)} of {self._brief.count} pages of the brief",
            *self._commands[:_LISTED_COMMANDS_MAX],
            *([f"and {unlisted} more commands"] if unlisted > 0 else []),
        )

    @asynccontextmanager
    async def serving(self, folder: Path) -> AsyncIterator[list[str]]:
        """Gives the command with which a CLI reaches the tool."""
        server: Server[None] = Server(TOOL_SERVER, on_list_tools=self._list, on_call_tool=self._call)

        async def converse(stream: trio.SocketStream) -> None:
            try:
                wire = Wire(stream.socket)
                await serve_dual_era_loop(server, wire, wire, lifespan_state=None)
            except Exception:
                log.exception("review_tool_failed")

        path = folder / "tool.sock"
        with trio.socket.from_stdlib_socket(await to_thread.run_sync(_listen, path)) as listener:
            async with anyio.create_task_group() as group:
                group.start_soon(trio.serve_listeners, converse, [trio.SocketListener(listener)])
                yield [sys.executable, "-I", "-S", tool_relay.__file__, str(path)]
                group.cancel_scope.cancel()

    async def _list(self, _: ServerRequestContext[None], __: object) -> types.ListToolsResult:
        tool = types.Tool(name=TOOL, description=_DESCRIPTION, input_schema=schema_of(_Arguments))
        return types.ListToolsResult(tools=[tool])

    async def _call(self, _: ServerRequestContext[None], params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name != TOOL:
                raise Refused("not_found", f"The only tool is `{TOOL}`.")
            text = await self._answer(decode_arguments(_Arguments, params.arguments or {}, []))
        except Refused as refusal:
            return types.CallToolResult(content=[types.TextContent(text=refusal.message)], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    async def _answer(self, asked: _Arguments) -> str:
        if asked.page and not 1 <= asked.page <= self._brief.count:
            raise Refused("invalid_argument", f"The brief has pages 1 to {self._brief.count}.")
        if "\0" in (asked.command or ""):
            raise Refused("invalid_argument", "`command` holds a NUL character. Remove it.")
        parts = [await self._run(asked.command)] if asked.command else []
        # A reviewer that starts with a command gets the criteria with its output.
        if asked.page or not asked.command or not self._pages_read:
            page = asked.page or 1
            self._pages_read.add(page)
            parts.append(self._brief.read(page))
        return "\n\n".join(parts)

    async def _run(self, command: str) -> str:
        output, ending = Tail(_OUTPUT_BYTES_MAX), "cancelled"
        async with self._turn:
            try:
                exit_code = await self._work.run_command(command, output.write)
                ending = "timed out" if exit_code is None else f"exit {exit_code}"
            except OverCap as passed:
                ending = str(passed)
            except OSError as error:
                ending = f"the machine could not run it, which is no fault of the work: {error}"
            finally:
                listed = " ".join(command.split())
                cut = "…" if len(listed) > _LISTED_CHARS_MAX else ""
                self._commands.append(f"`{listed[:_LISTED_CHARS_MAX]}{cut}`: {ending}")
        lines = output.text.splitlines()
        if output.is_cut or len(lines) > _OUTPUT_LINES_MAX:
            ending += ". Only the end of the output is shown: narrow it with head, sed -n or grep"
        return f"{ending}\n" + quoted("\n".join(lines[-_OUTPUT_LINES_MAX:]))


def _listen(path: Path) -> socket.socket:
    """Listen through a short link, since the path can be too long for a socket's address."""
    listener = socket.socket(socket.AF_UNIX)
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        Path(short, "to").symlink_to(path.parent)
        listener.bind(f"{short}/to/{path.name}")
    listener.listen()
    return listener
