"""The daemon's life: start in order, serve, and stop in order."""

import os
import signal
import threading

import anyio
import structlog

from verdictd.daemon import __version__
from verdictd.daemon.app import App
from verdictd.daemon.config import Config, load_config
from verdictd.daemon.discovery import modules_in
from verdictd.daemon.home import Home
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.logs import configure_logs
from verdictd.daemon.mcp.listener import SocketServer
from verdictd.daemon.mcp.socket_path import listening
from verdictd.daemon.ownership import own
from verdictd.daemon.review.leftovers import clear_leftovers

_DRAIN_S_MAX = 2.5
_STOP_S_MAX = 4.5
log = structlog.get_logger()


def serve(home: Home) -> None:
    os.umask(0o077)
    home.socket_address()
    config = load_config(home.config)
    with own(home):
        configure_logs(home.log)
        anyio.run(_serve, home, config, backend="trio")


async def _serve(home: Home, config: Config) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals, listening(home) as listener:
        clear_leftovers(home)
        with open_journal(home.journal) as journal:
            async with anyio.create_task_group() as group:
                app = App(home, config, journal, group)
                server = SocketServer(app, listener)
                group.start_soon(server.accept_connections)
                for duty in modules_in("verdictd.daemon.duties"):
                    group.start_soon(duty.run, app)
                log.info("started", version=__version__, socket=str(home.socket), pid=os.getpid())

                log.info("stopping", signal=(await anext(signals)).name)
                _exit_after(_STOP_S_MAX)
                with anyio.move_on_after(_DRAIN_S_MAX):
                    await server.drain()
                server.hang_up()
                group.cancel_scope.cancel()
    log.info("stopped")


def _exit_after(seconds: float) -> None:
    """Every reply is already on disk and the next start clears what is left, so a slow cleanup is not waited for."""
    timer = threading.Timer(seconds, os._exit, [0])
    timer.daemon = True
    timer.start()
