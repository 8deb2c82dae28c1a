"""What verdictd adds to MCP on the wire. The bridge imports this, so it uses only the standard library."""

import os

from verdictd.daemon import __version__

HELLO = "verdictd/hello"
REQUEST_KEY = "verdictd/key"
"""In a call's `_meta`. Calls by one caller with the same key take effect once."""


def hello(*, token: str | None, session: str | None, via: str, name: str | None = None) -> dict[str, object]:
    try:
        cwd = os.getcwd().encode(errors="replace").decode()
    except FileNotFoundError:
        cwd = None
    params = {"token": token, "session": session, "name": name, "cwd": cwd, "via": via, "version": __version__}
    return {"jsonrpc": "2.0", "method": HELLO, "params": {key: value for key, value in params.items() if value}}
