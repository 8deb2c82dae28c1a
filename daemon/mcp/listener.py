"""The Unix socket: accepting connections, and finding out who each one is."""

import socket
from contextlib import suppress
from typing import Annotated, Literal

import anyio
import mcp_types as types
import msgspec
import structlog
import trio
from anyio.abc import TaskGroup
from mcp.server.lowlevel import NotificationOptions
from mcp.server.runner import serve_dual_era_loop, serve_loop
from msgspec import Meta, Struct
from msgspec.structs import asdict

from verdictd.daemon.host import peers
from verdictd.daemon.host.rpc.greeting import HELLO, version_mismatch
from verdictd.daemon.host.rpc.messages import error_line
from verdictd.daemon.host.rpc.wire import Wire
from verdictd.daemon.mcp.server import Peer, build_server
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.protocol.limits import CONNECTIONS_MAX, NAME_CHARS_MAX
from verdictd.protocol.refusals import Refused

_ACCEPT_RETRY_S = 0.1
_LAST_ANSWERS_S_MAX = 1
log = structlog.get_logger()


class _Hello(Struct):
    token: str | None = None
    session: str | None = None
    name: Annotated[str, Meta(max_length=NAME_CHARS_MAX)] | None = None
    cwd: Annotated[str, Meta(pattern=r"\A/[^\x00]*\Z", max_length=4096)] | None = None
    via: Literal["mcp", "cli"] = "mcp"
    version: str | None = None
    as_shell: bool = False


class SocketServer:
    def __init__(self, toolbox: Toolbox, group: TaskGroup, listener: socket.socket) -> None:
        self._toolbox, self._group, self._listener = toolbox, group, listener
        self._server = build_server()
        self._options = self._server.create_initialization_options(NotificationOptions(tools_changed=True))
        self._wires: set[Wire] = set()
        self._accepting = anyio.CancelScope()

    async def accept_connections(self) -> None:
        with self._accepting, trio.socket.from_stdlib_socket(self._listener.dup()) as listener:
            while True:
                try:
                    connection, _ = await listener.accept()
                except OSError as error:
                    log.warning("accept_failed", error=error.strerror)
                    await anyio.sleep(_ACCEPT_RETRY_S)
                else:
                    self._group.start_soon(self._attend, trio.SocketStream(connection))

    async def drain(self) -> None:
        """Take no more requests, and wait for those under way. A long wait is left for its bridge to send again."""
        self._accepting.cancel()
        for wire in self._wires:
            wire.is_draining = True
        for wire in list(self._wires):
            await wire.wait_for_answers()

    def hang_up(self) -> None:
        """Say nothing more. A call that is cut off stays unanswered, so its bridge sends it again."""
        for wire in self._wires:
            wire.is_hung_up = True

    async def _attend(self, stream: trio.SocketStream) -> None:
        wire = Wire(stream.socket)
        async with stream:
            if len(self._wires) >= CONNECTIONS_MAX:
                refusal = Refused("busy", f"The daemon has {CONNECTIONS_MAX} connections. Connect again later.")
                with suppress(trio.BrokenResourceError):
                    await stream.send_all(error_line(None, types.INTERNAL_ERROR, refusal))
                return
            self._wires.add(wire)
            try:
                await self._converse(wire, peers.pid_of(stream.socket))
            except Exception:
                log.exception("connection_failed")
            finally:
                self._wires.remove(wire)
                await wire.aclose()

    async def _converse(self, wire: Wire, pid: int | None) -> None:
        first = await wire.peek()
        if first is None:
            return
        if is_hello := isinstance(first, types.JSONRPCNotification) and first.method == HELLO:
            await wire.next_message()
        peer = self._admit(getattr(first, "params", None) if is_hello else None, pid)
        with peer.attached():
            async with anyio.create_task_group() as group:
                group.start_soon(peer.follow_guidance, peer.announce_tools, peer.guidance())
                group.start_soon(_hang_up_when_revoked, peer, wire, group.cancel_scope)
                # The loop that tells the eras apart relays every later message too, so it is skipped where it can be.
                shakes_hands = getattr(await wire.peek(), "method", None) == "initialize"
                serve = serve_loop if shakes_hands else serve_dual_era_loop
                await serve(self._server, wire, wire, lifespan_state=peer, init_options=self._options)
                group.cancel_scope.cancel()

    def _admit(self, params: object, pid: int | None) -> Peer:
        try:
            hello = msgspec.convert(params or {}, _Hello)
            if mismatch := version_mismatch(hello.version):
                raise Refused("invalid_argument", mismatch)
            shown = {name: value for name, value in asdict(hello).items() if name != "version" and value is not None}
            caller = self._toolbox.authenticator.admit(**shown, pid=pid)
        except msgspec.ValidationError as error:
            return Peer(self._toolbox, Refused("unauthorized", f"The hello line is malformed: {error}. Connect again."))
        except Refused as refusal:
            return Peer(self._toolbox, refusal)
        return Peer(self._toolbox, caller)


async def _hang_up_when_revoked(peer: Peer, wire: Wire, connection: anyio.CancelScope) -> None:
    await peer.until_revoked()
    # Every further call is refused by now. This lets out the answers under way, such as to the revocation itself.
    with anyio.move_on_after(_LAST_ANSWERS_S_MAX):
        await wire.wait_for_answers()
    wire.is_hung_up = True
    connection.cancel()
