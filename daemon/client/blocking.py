"""A blocking client for commands and scripts. It loads in milliseconds, where the SDK's takes most of a second."""

import json
import socket
from typing import Any, Self

from verdictd.daemon import __version__
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.rpc.greeting import encode_line, hello
from verdictd.protocol.refusals import Refused

_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "cli", "version": __version__},
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(
        self,
        home: Home,
        *,
        token: str | None = None,
        session: str | None = None,
        name: str | None = None,
        as_shell: bool = False,
    ) -> None:
        address = home.socket_address()
        self._socket = socket.socket(socket.AF_UNIX)
        if self._socket.connect_ex(address):
            self._socket.close()
            raise SetupError(home.not_running())
        self._replies = self._socket.makefile("rb")
        self._unsent = encode_line(hello(token=token, session=session, name=name, via="cli", as_shell=as_shell))
        self._requests = 0
        self.notices: list[str] = []
        """What the daemon added to the last result, such as the names of arguments that it ignored."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def limit_waiting(self, seconds: float) -> None:
        """Set a time limit, for callers that must not hang with a daemon that does."""
        self._socket.settimeout(seconds)

    def call(self, tool: str, /, **arguments: Any) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        answer, *self.notices = (block["text"] for block in result["content"])
        body = json.loads(answer)
        if result.get("isError"):
            raise Refused.from_json(body)
        return body

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._requests += 1
        request = {"jsonrpc": "2.0", "id": self._requests, "method": method, "params": params | {"_meta": _ENVELOPE}}
        try:
            self._socket.sendall(self._unsent + encode_line(request))
            self._unsent = b""
            line = self._replies.readline()
        except TimeoutError:
            raise SetupError("The daemon took the call and did not answer in time.") from None
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            raise SetupError("The daemon hung up. Once it is back, check whether the call took effect.")
        reply = json.loads(line)
        if error := reply.get("error"):
            code = error["data"].get("error") if isinstance(error.get("data"), dict) else None
            raise Refused(code, error["message"]) if code else SetupError(error["message"])
        return reply["result"]
