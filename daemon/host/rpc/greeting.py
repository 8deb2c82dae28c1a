"""What verdictd adds to MCP on the wire. The bridge imports this, so it uses only the standard library."""

import json
import os
from typing import Any

from verdictd.daemon import __version__

HELLO = "verdictd/hello"
REQUEST_KEY = "verdictd/key"
"""In a call's `_meta`. Calls by one caller with the same key take effect once."""


def hello(
    *,
    token: str | None,
    session: str | None,
    via: str,
    name: str | None = None,
    version: str | None = __version__,
    as_shell: bool = False,
) -> dict[str, object]:
    try:
        cwd = os.getcwd().encode(errors="replace").decode()
    except FileNotFoundError:
        cwd = None
    who = {"token": token, "session": session, "name": name, "as_shell": as_shell}
    params = who | {"cwd": cwd, "via": via, "version": version}
    return {"jsonrpc": "2.0", "method": HELLO, "params": {key: value for key, value in params.items() if value}}


def version_mismatch(client_version: str | None) -> str | None:
    """Say why the daemon will not serve a client of this version."""
    if client_version in (None, __version__):
        return None
    return (
        f"Version mismatch: this client is verdictd {str(client_version)[:40]} and the running daemon is "
        f"{__version__}, so nothing was done. Restart the daemon from the same installation as the client: "
        "`verdictd install` does that for the service."
    )


def encode_line(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def read_loosely(line: bytes, errors: str = "replace") -> dict[str, Any]:
    """Read as much of a line as can be read. Anything but a JSON object gives an empty one."""
    try:
        message = json.loads(line.decode(errors=errors))
    except ValueError, RecursionError:
        return {}
    return message if isinstance(message, dict) else {}
