"""One small MCP client for every server that is measured, so that none pays for a heavier one."""

import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

import msgspec
import psutil

from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.host.home import VERDICTD
from verdictd.daemon.host.rpc.greeting import HELLO, REQUEST_KEY

_INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Session:
    def __init__(self, reader: IO[bytes], writer: IO[bytes], *, pid: int = 0, has_keys: bool = False) -> None:
        self.pid = pid
        self._reader, self._writer = reader, writer
        self._key_prefix = token_hex(6) if has_keys else None
        self._requests = 0
        self.request("initialize", _INITIALIZE)
        _send(writer, {"jsonrpc": "2.0", "method": "notifications/initialized"})

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._requests += 1
        _send(self._writer, {"jsonrpc": "2.0", "id": self._requests, "method": method, "params": params})
        while "method" in (reply := self._next_message()):
            if "id" in reply:
                _send(self._writer, {"jsonrpc": "2.0", "id": reply["id"], "error": {"code": -32601, "message": "no"}})
        if "error" in reply or reply["result"].get("isError"):
            raise RuntimeError(f"{params.get('name', method)} was refused: {str(reply)[:500]}")
        return reply["result"]

    def _next_message(self) -> Any:
        # Task Master says on its output that its telemetry is off.
        return msgspec.json.decode(next(line for line in self._reader if line.startswith(b"{")))

    def text(self, tool: str, /, **arguments: Any) -> str:
        meta = {"_meta": {REQUEST_KEY: f"{self._key_prefix}{self._requests:08x}"}} if self._key_prefix else {}
        return self.request("tools/call", {"name": tool, "arguments": arguments, **meta})["content"][0]["text"]

    def call(self, tool: str, /, **arguments: Any) -> Any:
        return msgspec.json.decode(self.text(tool, **arguments))


def _send(writer: IO[bytes], message: object) -> None:
    writer.write(msgspec.json.encode(message) + b"\n")
    writer.flush()


@contextmanager
def on_socket(daemon: ScratchDaemon, *, as_person: bool = False, cwd: str = "/") -> Iterator[Session]:
    """Each call carries a request key, as the bridge would give it."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(daemon.home.socket_address())
        with connection.makefile("rb") as reader, connection.makefile("wb") as writer:
            greeting = {"token": daemon.user_token if as_person else None, "cwd": cwd}
            _send(writer, {"jsonrpc": "2.0", "method": HELLO, "params": greeting})
            yield Session(reader, writer, has_keys=True)


@contextmanager
def on_stdio(command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> Iterator[Session]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        try:
            yield Session(server.stdout, server.stdin, pid=server.pid)
        finally:
            for process in processes_of(server.pid):
                with suppress(psutil.Error):
                    process.kill()


def on_bridge(daemon: ScratchDaemon, *, as_person: bool = False) -> Any:
    return on_stdio([*VERDICTD, "connect"], daemon.env | ({"VERDICTD_TOKEN": daemon.user_token} if as_person else {}))


def processes_of(pid: int) -> list[psutil.Process]:
    top = psutil.Process(pid)
    return [*top.children(recursive=True), top]
