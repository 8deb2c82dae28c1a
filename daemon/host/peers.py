"""What the kernel says about the process at the other end of the socket. Nothing here rests on that process's word."""

import os
import re
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import trio

from verdictd.protocol.identity import digest

_MACOS_LOCAL_PEERPID = (0, 2)


def pid_of(connection: trio.socket.SocketType) -> int | None:
    """Give the peer's process id, or None if this process cannot see it."""
    with suppress(OSError):
        if sys.platform == "darwin":
            return connection.getsockopt(*_MACOS_LOCAL_PEERPID)
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return struct.unpack("3i", credentials)[0] or None
    return None


def folder_of(pid: int) -> Path | None:
    with suppress(psutil.Error, OSError):
        folder = Path(psutil.Process(pid).cwd())
        # In a container, the same path can name another folder.
        if sys.platform == "darwin" or folder.samefile(f"/proc/{pid}/cwd"):
            return folder
    return None


def shell_of(pid: int) -> str | None:
    """Identify the shell that started this process, for as long as that shell runs the same program.

    A subshell counts as its shell. Any other program in between, such as an agent CLI, counts as the shell itself, so
    it inherits nothing. There is none for process 1, since it becomes the parent of whatever an agent leaves behind.
    """
    with suppress(psutil.Error, OSError):
        if (shell := psutil.Process(pid).parent()) is None:
            return None
        program = _program(shell)
        with suppress(psutil.AccessDenied):
            while (above := shell.parent()) and _program(above) == program:
                shell = above
        return None if _is_init(shell.pid) else digest(ascii((shell.pid, _start(shell), program)))
    return None


def _program(process: psutil.Process) -> object:
    """A fork keeps all three, and an `exec` changes at least one."""
    return process.exe(), process.cmdline(), process.environ()


def _start(process: psutil.Process) -> object:
    if sys.platform == "darwin":
        return process.create_time()
    # Linux counts from the boot, whose time moves whenever the clock is set.
    ticks = round((process.create_time() - psutil.boot_time()) * os.sysconf("SC_CLK_TCK"))
    return Path("/proc/sys/kernel/random/boot_id").read_text(), ticks


def _is_init(pid: int) -> bool:
    """Say whether it is process 1 of the machine or of a container."""
    if sys.platform == "darwin":
        return pid == 1
    return re.search(rb"^NSpid:.*\s1$", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE) is not None
