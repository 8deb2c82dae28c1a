"""Newline-delimited JSON-RPC on one socket, as the two streams that the SDK reads and writes.

Whatever is not a message is refused here, so the SDK sees only good ones and the connection carries on.
"""

import os
from contextlib import suppress
from typing import Self

import anyio
import mcp_types as types
import structlog
import trio
from mcp.shared.dispatcher import as_request_id, coerce_request_id
from mcp.shared.message import SessionMessage

from verdictd.daemon.host.rpc.greeting import HELLO
from verdictd.daemon.host.rpc.messages import BadLine, error_line, id_at_an_edge, parse_message
from verdictd.protocol.limits import CALLS_PER_CONNECTION_MAX, REQUEST_BYTES_MAX, WAIT_S_MAX
from verdictd.protocol.refusals import Refused

_CHUNK_BYTES = 1 << 16
_EDGE_BYTES = 256
# What a connection may always hold, what all may hold beyond that, and where one is no longer read from.
_OWN_BYTES = 128 * 1024
_SHARED_BYTES = 64 * 1024 * 1024
_CONNECTION_BYTES_MAX = 16 * 1024 * 1024
# What a call in progress takes with its reply, and a JSON value once it is parsed.
_CALL_BYTES = 48 * 1024
_VALUE_BYTES = 64
log = structlog.get_logger()


class _Allowance:
    """A connection's part of the memory for requests. Without it, the limits multiply to gigabytes."""

    _shared_in_use = 0

    def __init__(self) -> None:
        self._borrowed = 0

    def hold(self, size: int) -> bool:
        """Say whether the connection may hold this much in all. If so, it now does."""
        if size <= _OWN_BYTES and not self._borrowed:
            return True
        borrowed = max(size - _OWN_BYTES, 0)
        in_use = _Allowance._shared_in_use + borrowed - self._borrowed
        if in_use > _SHARED_BYTES:
            return False
        _Allowance._shared_in_use, self._borrowed = in_use, borrowed
        return True


class Wire:
    """Both ends in one object. The listener closes the socket, so the SDK's closing only gives back memory."""

    def __init__(self, socket: trio.socket.SocketType) -> None:
        self._socket = socket
        self._buffer = bytearray()
        self._peeked: types.JSONRPCMessage | None = None
        self._sending = trio.Lock()
        self._unanswered: dict[types.RequestId, list[int]] = {}
        """The bytes that each call holds. A client can use one id twice."""
        self._calls = self._call_bytes = self._line_bytes = 0
        self._allowance = _Allowance()
        self._answered: anyio.Event | None = None
        self.is_draining = False
        self.is_hung_up = False

    async def peek(self) -> types.JSONRPCMessage | None:
        """Read the next message without taking it. Gives None once the client has finished sending."""
        while self._peeked is None and (line := await self._next_line()) is not None:
            self._peeked = await self._parse(line) if line.strip() else None
        return self._peeked

    async def next_message(self) -> types.JSONRPCMessage | None:
        message = await self.peek()
        self._peeked = None
        return message

    async def receive(self) -> SessionMessage | Exception:
        # A client that floods, or never reads, is simply not read from until it catches up.
        while self._calls >= CALLS_PER_CONNECTION_MAX or self._call_bytes > _CONNECTION_BYTES_MAX:
            await self._next_answer()
        message = await self.next_message()
        if self.is_draining:
            await anyio.sleep_forever()  # Its bridge sends it again to the next daemon.
        if message is None:
            await self._finish_answers()
            raise anyio.EndOfStream
        if getattr(message, "method", None) == HELLO:
            # Ignoring it would quietly downgrade a caller that has shown a token.
            refusal = Refused("unauthorized", "The hello is a connection's first line, and has no `id`. Connect again.")
            await self.refuse(getattr(message, "id", None), types.INVALID_REQUEST, refusal)
            raise anyio.EndOfStream
        # A subscription is never answered, and the server bounds those itself.
        if isinstance(message, types.JSONRPCRequest) and message.method != "subscriptions/listen":
            self._unanswered.setdefault(coerce_request_id(message.id), []).append(self._line_bytes)
            self._calls += 1
            self._call_bytes, self._line_bytes = self._call_bytes + self._line_bytes, 0
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            self._settle(as_request_id((message.params or {}).get("requestId")))
        return SessionMessage(message)

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        await self._write(message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._settle(message.id)

    async def refuse(self, request_id: object, code: int, refusal: Refused) -> None:
        log.info("refused", error=refusal.code, task_id=None)
        await self._write(error_line(request_id, code, refusal))

    async def _write(self, line: bytes) -> None:
        """It yields only if it has to wait. trio's own lock and socket would each cost every reply a turn."""
        if not self._sending.locked() and not (line := self._write_some(line)):
            return
        if self._sending.locked():
            await self._sending.acquire()
        else:
            self._sending.acquire_nowait()
        try:
            while line := self._write_some(line):
                await trio.lowlevel.wait_writable(self._socket)
        except trio.Cancelled:
            self.is_hung_up = True  # Half a line may be out, and nothing can follow that.
            raise
        finally:
            self._sending.release()

    def _write_some(self, line: bytes) -> bytes:
        """Gives what is left to write."""
        try:
            return b"" if self.is_hung_up else line[os.write(self._socket.fileno(), line) :]
        except BlockingIOError:
            return line
        except OSError:
            self.is_hung_up = True
            return b""

    async def _read(self) -> bytes:
        """It waits first, since a client that has just sent a request has seldom sent the next."""
        while True:
            await trio.lowlevel.wait_readable(self._socket)
            try:
                return os.read(self._socket.fileno(), _CHUNK_BYTES)
            except BlockingIOError:
                continue

    def _settle(self, request_id: types.RequestId | None) -> None:
        if request_id is not None and (key := coerce_request_id(request_id)) in self._unanswered:
            self._calls -= 1
            self._call_bytes -= self._unanswered[key].pop()
            self._hold(self._line_bytes)
            if not self._unanswered[key]:
                del self._unanswered[key]
        if self._answered:
            self._answered.set()
            self._answered = None

    def _hold(self, line_bytes: int) -> bool:
        """Say whether there is room for the line that is being read, beside the calls in progress."""
        if has_room := self._allowance.hold(self._call_bytes + line_bytes):
            self._line_bytes = line_bytes
        return has_room

    async def wait_for_answers(self) -> None:
        while self._calls:
            await self._next_answer()

    async def _next_answer(self) -> None:
        self._answered = self._answered or anyio.Event()
        await self._answered.wait()

    async def _finish_answers(self) -> None:
        """socat closes its sending side and goes on reading. An empty write tells that from a client that left."""
        with suppress(OSError), anyio.move_on_after(WAIT_S_MAX + 5):
            await self._socket.send(b"")
            await self.wait_for_answers()
        self.is_hung_up = True

    async def _next_line(self) -> bytes | None:
        if self._buffer:
            await trio.lowlevel.checkpoint()  # Lines that came together start in order, and let others in between.
        searched, head, skipped = 0, b"", 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            size = len(self._buffer)
            if size > _EDGE_BYTES and (head or size > REQUEST_BYTES_MAX or not self._hold(size)):
                head, skipped = head or bytes(self._buffer[:_EDGE_BYTES]), skipped + size - _EDGE_BYTES
                self._buffer = self._buffer[-_EDGE_BYTES:]
            self._hold(len(self._buffer))
            searched = len(self._buffer)
            try:
                chunk = await self._read()
            except OSError:
                self._hold(0)
                return None
            if not chunk and not self._buffer:
                return None
            self._buffer += chunk or b"\n"
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        if skipped + len(line) > REQUEST_BYTES_MAX:
            refusal = Refused("too_large", f"A request is at most {REQUEST_BYTES_MAX} bytes. Send less text.")
        elif head or not self._hold(_bytes_once_parsed(line)):
            refusal = Refused("busy", "The daemon's memory for requests is taken. Call again in a moment.")
        else:
            return line
        request_id = id_at_an_edge((head or line[:_EDGE_BYTES]) + b"{}" + line[-_EDGE_BYTES:])
        del line  # The refusal may have to wait for a client that does not read.
        self._hold(0)
        await self.refuse(request_id, types.INVALID_REQUEST, refusal)
        return b""

    async def _parse(self, line: bytes) -> types.JSONRPCMessage | None:
        try:
            return parse_message(line)
        except BadLine as bad:
            await self.refuse(bad.request_id, bad.rpc_code, bad)
            return None

    async def aclose(self) -> None:
        self._allowance.hold(0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None


def _bytes_once_parsed(line: bytes) -> int:
    """Estimate a request's memory, but never so high as to rule out one that comes alone."""
    values = line.count(b",") + line.count(b"[") + line.count(b"{")
    return min(_CALL_BYTES + len(line) + values * _VALUE_BYTES, _SHARED_BYTES // 2)
