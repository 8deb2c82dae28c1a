"""What systemd and the daemon say to each other: the socket it hands over, readiness and the watchdog."""

import os
import socket
from contextlib import suppress

import anyio

_FIRST_PASSED_DESCRIPTOR = 3
_FEEDS_PER_TIMEOUT = 4


def passed_socket() -> socket.socket | None:
    if os.environ.get("LISTEN_PID") != str(os.getpid()) or os.environ.get("LISTEN_FDS", "0") == "0":
        return None
    passed = socket.socket(fileno=_FIRST_PASSED_DESCRIPTOR)
    passed.set_inheritable(False)
    return passed


def notify(*assignments: str) -> None:
    """Tell systemd, if the daemon runs under it."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.setblocking(False)
            sender.sendto("\n".join(assignments).encode(), f"\0{address[1:]}" if address[0] == "@" else address)


async def feed_watchdog() -> None:
    """It runs on the event loop, so a loop that hangs gets the daemon restarted."""
    timeout_us = int(os.environ.get("WATCHDOG_USEC", 0))
    while timeout_us and os.environ.get("WATCHDOG_PID") in (None, str(os.getpid())):
        notify("WATCHDOG=1")
        await anyio.sleep(timeout_us / 1e6 / _FEEDS_PER_TIMEOUT)
