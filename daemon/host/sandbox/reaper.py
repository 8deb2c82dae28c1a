"""The parent of every command. When the command ends, or the daemon hangs up or dies, it ends all that is left of it.

It is a process of its own, so that it outlives a daemon that was killed. Every command waits for it to start, so it
imports little until the command runs. Its line to the daemon brings the command, and takes back how that ended.
"""

import ctypes
import marshal
import os
import sys
lazy import signal
lazy import threading
lazy import time
lazy from contextlib import suppress

lazy import psutil

_SIGPIPE, _SIGXFSZ = 13, 25
_PR_SET_CHILD_SUBREAPER = 36
_GRACE_S, _ENDING_S_MAX = 0.02, 5


def main() -> None:
    line, *passed_on = map(int, sys.argv[1:])
    os.set_inheritable(line, False)
    with open(line, "rb", closefd=False) as daemon:
        argv, env, psutil_folder = marshal.load(daemon)
    libc = ctypes.CDLL(None)
    if sys.platform == "linux":
        # Orphans then come here and not to process 1, even those that have left the process group.
        libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if (command := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            for number in (_SIGPIPE, _SIGXFSZ):  # Python ignores these, and the command would too.
                libc.signal(number, None)
            os.execvpe(argv[0], argv, env)
        except OSError as error:
            os.write(line, f"error {error.errno} ".encode())
        finally:
            os._exit(127)
    for descriptor in (0, 1, 2, *passed_on):
        os.close(descriptor)
    sys.path.append(psutil_folder)
    os.write(line, f"exit {_outlast(command, line)}".encode())
    os._exit(0)


def _outlast(command: int, line: int) -> int:
    """The command's exit code, once nothing of it is left."""

    def end_at_hang_up() -> None:
        with suppress(OSError):
            os.read(line, 1)
        os.kill(command, signal.SIGKILL)

    threading.Thread(target=end_at_hang_up, daemon=True).start()
    while (ended := os.wait())[0] != command:
        pass
    with suppress(OSError):
        os.killpg(command, signal.SIGKILL)
    # bubblewrap's first process ends a moment after bubblewrap, which is no reason to load psutil.
    began = time.monotonic()
    while _has_children() and (waited_s := time.monotonic() - began) < _ENDING_S_MAX:
        if waited_s < _GRACE_S:
            time.sleep(0.0005)
            continue

        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
    return os.waitstatus_to_exitcode(ended[1])


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    main()
