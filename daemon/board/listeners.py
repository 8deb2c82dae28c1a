"""The daemon's TCP ports. There is none until the board is asked for, or config.toml names one."""

import socket
from functools import cache
from ipaddress import ip_address

import anyio
import structlog
from anyio.abc import TaskStatus

from verdictd.daemon.board.sessions import Sessions
from verdictd.daemon.main.wiring import App

log = structlog.get_logger()


class Ports:
    def __init__(self, app: App) -> None:
        self._app = app
        self._local_urls: dict[socket.socket, str] = {}
        self.sessions = Sessions(app.authenticator)

    async def serve(self, address: str, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Serve at HOST:PORT until cancelled."""
        from verdictd.daemon.board.http import serve_http  # A daemon with no port never loads the web libraries.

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
                await serve_http(self._app, self.sessions, listener)
            finally:
                self._local_urls.pop(listener, None)

    async def board_url(self) -> str:
        """The board is served on loopback only, so it may need a port beside the configured one."""
        if not self._local_urls:
            await self._app.group.start(self.serve, "127.0.0.1:0")
        return next(iter(self._local_urls.values()))


@cache
def ports_of(app: App) -> Ports:
    return Ports(app)
