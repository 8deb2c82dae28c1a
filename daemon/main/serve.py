"""The daemon's life: start in order, serve, and stop in order."""

import os
import resource
import signal
import threading
from collections.abc import Callable

import anyio
import structlog

from verdictd.daemon import __version__
from verdictd.daemon.host.config import Config, load_config
from verdictd.daemon.host.git.command import end_git_with_this_process
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.ownership import own
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.main.logs import Logs, configure_logs
from verdictd.daemon.main.socket_path import listening
from verdictd.daemon.main.systemd import feed_watchdog, notify
from verdictd.daemon.main.wiring import start_parts
from verdictd.daemon.mcp.listener import SocketServer
from verdictd.daemon.services.pruning import clear_leftovers
from verdictd.protocol.limits import CONNECTIONS_MAX

_DRAIN_S_MAX = 2.5
_STOP_S_MAX = 4.5
_OPEN_FILES_WANTED = 4 * CONNECTIONS_MAX
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
log = structlog.get_logger()


def serve(home: Home) -> None:
    os.umask(0o077)
    _allow_open_files()
    home.socket_address()
    config = load_config(home.config)
    with own(home):
        anyio.run(_serve, home, config, configure_logs(home.log), backend="trio")


async def _serve(home: Home, config: Config, logs: Logs) -> None:
    with anyio.open_signal_receiver(*_SIGNALS) as signals, listening(home) as listener:
        clear_leftovers(home)
        end_git_with_this_process()
        with open_journal(home.journal) as journal:
            async with anyio.create_task_group() as group:
                toolbox, reload = start_parts(home, config, journal, logs, group)
                server = SocketServer(toolbox, group, listener)
                group.start_soon(server.accept_connections)
                group.start_soon(feed_watchdog)
                notify("READY=1", "STATUS=Serving")
                log.info("started", version=__version__, socket=str(home.socket), pid=os.getpid())

                while (received := await anext(signals)) is signal.SIGHUP:
                    _reload(reload)
                notify("STOPPING=1")
                log.info("stopping", signal=received.name)
                _exit_after(_STOP_S_MAX)
                with anyio.move_on_after(_DRAIN_S_MAX):
                    await server.drain()
                server.hang_up()
                group.cancel_scope.cancel()
    log.info("stopped")


def _reload(reload: Callable[[], None]) -> None:
    try:
        reload()
    except SetupError as error:
        log.error("reload_failed", error=f"{error} The old settings stay in force.")
        notify("STATUS=config.toml is broken, so the old settings stay in force. See `verdictd doctor`.")
    else:
        log.info("reloaded")
        notify("STATUS=Serving")


def _allow_open_files() -> None:
    """The usual limit, 1,024 on Linux and 256 on macOS, is less than the connections alone need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES_WANTED:  # No limit can be given as -1.
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES_WANTED else _OPEN_FILES_WANTED, hard)
        )


def _exit_after(seconds: float) -> None:
    """Every reply is already on disk and the next start clears what is left, so a slow cleanup is not waited for."""
    timer = threading.Timer(seconds, os._exit, [0])
    timer.daemon = True
    timer.start()
