"""The daemon's TCP ports. There is none until the board is asked for, or config.toml names one."""

import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

import anyio
import structlog
from anyio.abc import TaskGroup, TaskStatus

from verdictd.daemon.board.sessions import CODE_LIFE_S, Sessions
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
lazy from verdictd.daemon.board.http import serve_http  # A daemon with no port never loads the web libraries.

log = structlog.get_logger()


class Listeners:
    def __init__(self, toolbox: Callable[[], Toolbox], sessions: Sessions, group: TaskGroup) -> None:
        self._toolbox, self._sessions, self._group = toolbox, sessions, group
        self._local_urls: dict[socket.socket, str] = {}

    async def serve_configured(self, address: str | None) -> None:
        try:
            if address:
                await self.serve(address)
        except (OSError, OverflowError, ValueError) as error:
            # Agents on the socket need no port, so the daemon carries on.
            advice = "Set [http] listen in config.toml to a free HOST:PORT of this machine, and reload."
            log.error("http_listen_failed", listen=address, error=str(error), advice=advice)

    async def serve(self, address: str, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Serve at HOST:PORT until cancelled."""
        host, _, port = address.rpartition(":")
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        with socket.create_server((host.strip("[]"), int(port)), family=family) as listener:
            bound, number = listener.getsockname()[:2]
            reached = ip_address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound))
            if reached.is_loopback:
                self._local_urls[listener] = f"http://{'[::1]' if reached.version == 6 else reached}:{number}"
            log.info("http_listening", address=bound, port=number)
            task_status.started()
            try:
                await serve_http(self._toolbox(), self._sessions, self._group, listener)
            finally:
                self._local_urls.pop(listener, None)

    async def links(self, person: Caller) -> dict[str, Any]:
        """The board is served on loopback only, so it may need a port beside the configured one."""
        if not self._local_urls:
            await self._group.start(self.serve, "127.0.0.1:0")
        url, has_passphrase = next(iter(self._local_urls.values())), self._toolbox().ledger.registry.hash_digest
        # A fragment is never sent in a request, so a link preview or a prefetch cannot use the code up.
        link = f"{url}/#enter={self._sessions.invite(person)}"
        # Agents can read a file, so the link in one must not be enough.
        guarded = has_passphrase and f"{url}/#unlock={self._sessions.invite(person, asks=True)}"
        return {"link": link, "link_for_a_file": guarded or link, "expires_in_s": CODE_LIFE_S}
