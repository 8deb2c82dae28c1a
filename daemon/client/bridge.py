"""`verdictd connect`: carries MCP between a client's stdio and the daemon's socket, and outlives daemon restarts.

It imports only the standard library, never starts a daemon, and never reads `user.token`.
"""

import json
import os
import select
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any

from verdictd.daemon.client.taken_tasks import TakenTasks
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.rpc.greeting import REQUEST_KEY, encode_line, hello, read_loosely

_FIRST_CONNECT_S_MAX = 3
_RECONNECT_S_MAX = 45  # under the minute after which some clients give up on a call
_RETRY_S_MIN, _RETRY_S_MAX = 0.02, 0.5
_CHUNK_BYTES = 1 << 16
_BACKLOG_BYTES_MAX = 8 << 20
_REPEATED_HANDSHAKE_ID = "verdictd/handshake"
_CONNECTION_CLOSED = -32000


class _Lines:
    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        self._partial += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        return [bytes(line) + b"\n" for line in lines if line.strip()]


class Bridge:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._address = home.socket_address()
        session = os.environ.get("VERDICTD_SESSION") or os.urandom(24).hex()
        self._hello = partial(hello, token=os.environ.get("VERDICTD_TOKEN"), session=session, via="mcp")
        self._is_admitted = False
        self._key_prefix = os.urandom(6).hex()
        self._calls = 0
        self._handshake = b""
        self._unanswered: dict[str | int, bytes] = {}
        self._initialize: dict[str, Any] | None = None
        self._daemon: socket.socket | None = None
        self._to_daemon = bytearray()
        self._from_client, self._from_daemon = _Lines(), _Lines()
        self._client_is_open = True
        self._patience_s = _FIRST_CONNECT_S_MAX
        self._waiting_since: float | None = None
        self._retry_at, self._retry_s = 0.0, _RETRY_S_MIN

    def run(self) -> None:
        while self._client_is_open or self._unanswered:
            # Even with nothing to send: a holder's leases are renewed only while it is connected.
            if self._daemon is None and time.monotonic() >= self._retry_at:
                self._connect()
                continue
            daemon = [self._daemon.fileno()] if self._daemon else []
            client = [0] if self._client_is_open and len(self._to_daemon) < _BACKLOG_BYTES_MAX else []
            timeout = None if daemon else max(0.0, self._retry_at - time.monotonic())
            readable, writable, _ = select.select([*client, *daemon], daemon if self._to_daemon else [], [], timeout)
            if 0 in readable:
                self._read_client()
            if self._daemon:
                self._exchange(self._daemon, self._daemon.fileno() in readable, bool(writable) or 0 in readable)

    def _connect(self) -> None:
        daemon = socket.socket(socket.AF_UNIX)
        daemon.setblocking(False)
        self._retry_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _RETRY_S_MAX)
        if daemon.connect_ex(self._address):
            daemon.close()
        else:
            self._daemon, self._from_daemon = daemon, _Lines()
            # The bridge only relays, so a session that is under way goes on with an upgraded daemon.
            greeting = encode_line(self._hello(version=None) if self._is_admitted else self._hello())
            self._to_daemon = bytearray(b"".join([greeting, self._handshake, *self._unanswered.values()]))
        self._give_up_if_overdue()

    def _give_up_if_overdue(self) -> None:
        if not self._unanswered:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = time.monotonic()
        elif time.monotonic() - self._waiting_since > self._patience_s:
            message = f"{self._home.not_running()} Then check whether this call took effect before you repeat it."
            print(message, file=sys.stderr)
            for request_id in self._unanswered:
                error = {"code": _CONNECTION_CLOSED, "message": message}
                _tell_client(encode_line({"jsonrpc": "2.0", "id": request_id, "error": error}))
            self._unanswered.clear()
            self._disconnect()

    def _disconnect(self) -> None:
        if self._daemon:
            self._daemon.close()
        self._daemon, self._to_daemon = None, bytearray()

    def _exchange(self, daemon: socket.socket, can_read: bool, can_write: bool) -> None:
        try:
            chunk = daemon.recv(_CHUNK_BYTES) if can_read else None
            if can_write and self._to_daemon and not can_read:
                del self._to_daemon[: daemon.send(self._to_daemon)]
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if chunk == b"":
            self._disconnect()
        for line in self._from_daemon.feed(chunk or b""):
            self._relay_reply(line)

    def _relay_reply(self, line: bytes) -> None:
        message = read_loosely(line, "strict")
        request_id = _id_of(message)
        if request_id == _REPEATED_HANDSHAKE_ID:
            return
        if request_id is not None and "method" not in message:
            request = self._unanswered.pop(request_id, b"")
            if b'lease_id\\"' in line:
                self._note_taking(read_loosely(request, "strict"), message)
            result = message.get("result", {})
            self._is_admitted |= "tools" in result or ("content" in result and not result.get("isError"))
            self._patience_s, self._retry_s, self._waiting_since = _RECONNECT_S_MAX, _RETRY_S_MIN, None
            if self._initialize and request_id == self._initialize["id"] and "result" in message:
                repeated = self._initialize | {"id": _REPEATED_HANDSHAKE_ID}
                self._handshake = encode_line(repeated) + encode_line(
                    {"jsonrpc": "2.0", "method": "notifications/initialized"}
                )
                self._initialize = None
        _tell_client(line)

    def _note_taking(self, request: dict[str, Any], reply: dict[str, Any]) -> None:
        """Note a lease for the stop hook. If the home cannot be written, there is no note."""
        with suppress(OSError, LookupError, ValueError):
            params, task = request["params"], json.loads(reply["result"]["content"][0]["text"])
            if params["name"] in ("delegate", "claim_task") and task["claimed_at"]:
                # Codex can hold several conversations in one process, and names the one that calls.
                conversation = params["_meta"].get("sessionId")
                taken_tasks = TakenTasks(self._home, os.getppid())
                taken_tasks.add(task_id=task["task_id"], claimed_at=task["claimed_at"], conversation=conversation)

    def _read_client(self) -> None:
        chunk = os.read(0, _CHUNK_BYTES)
        for line in self._from_client.feed(chunk or b"\n"):
            request = self._remember(line)
            if self._daemon:
                self._to_daemon += request
        if not chunk:
            self._client_is_open = False
            # A script that has closed its input is still owed its answers, but a subscription has none.
            self._unanswered = {key: line for key, line in self._unanswered.items() if not _is_subscription(line)}

    def _remember(self, line: bytes) -> bytes:
        """Keep a request until it is answered. What cannot be read goes on as it is, for the daemon to refuse."""
        message = read_loosely(line, "strict")
        method, params, request_id = message.get("method"), message.get("params"), _id_of(message)
        if method == "notifications/cancelled" and isinstance(params, dict):
            self._unanswered.pop(_id_of(params, "requestId"), None)  # type: ignore[arg-type]
        if method is None or request_id is None:
            return line
        if method == "initialize":
            self._initialize = message
        if method == "tools/call" and isinstance(params, dict) and isinstance(params.setdefault("_meta", {}), dict):
            self._calls += 1
            params["_meta"].setdefault(REQUEST_KEY, f"{self._key_prefix}{self._calls:08x}")
            line = encode_line(message)
        self._unanswered[request_id] = line
        return line


def _is_subscription(line: bytes) -> bool:
    return read_loosely(line, "strict").get("method") == "subscriptions/listen"


def _id_of(message: dict[str, Any], field: str = "id") -> str | int | None:
    value = message.get(field)
    return value if isinstance(value, str | int) and not isinstance(value, bool) else None


def _tell_client(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def run_bridge() -> int:
    try:
        Bridge(Home.from_environment()).run()
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError, KeyboardInterrupt:
        pass
    return 0
