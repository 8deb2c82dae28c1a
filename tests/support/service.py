import signal
import socket
from contextlib import contextmanager

from tests.support.daemon import TestDaemon


class NotifySocket:
    """systemd's end of `sd_notify`."""

    def __init__(self, daemon):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        daemon.env["NOTIFY_SOCKET"] = str(daemon.folder / "notify")
        self.socket.bind(daemon.env["NOTIFY_SOCKET"])

    def wait_for(self, beginning):
        while True:
            for line in self.socket.recv(4096).decode().splitlines():
                if line.startswith(beginning):
                    return line


@contextmanager
def supervised(**options):
    """A running daemon, and a function that gives it a new config.toml and returns its status afterwards."""
    daemon = TestDaemon(**options)
    systemd = NotifySocket(daemon)

    def reload(config):
        daemon.home.config.write_text(config)
        daemon.process.send_signal(signal.SIGHUP)
        return systemd.wait_for("STATUS=")

    with systemd.socket, daemon:
        systemd.wait_for("READY=1")
        yield daemon, reload
