"""Ending and removing what a run leaves behind, also when the daemon that started it was killed."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

from verdictd.daemon.home import Home

RUN_MARK = "VERDICTD_RUN"
"""Every child of a run inherits this variable, whose value starts with the run's folder."""
_LOOKS_MAX = 100


def clear_leftovers(home: Home) -> None:
    end_marked(f"{home.runs}/", f"{home.workspaces}/")
    os.environ[RUN_MARK] = f"{home.runs}/git"  # For the children of this daemon that belong to no run.
    remove_tree(home.runs)
    for scratch in home.stores.glob("*.git/intake-*"):
        remove_tree(scratch)


def end_marked(*prefixes: str) -> None:
    ended: set[int] = {os.getpid()}
    # A process can fork between being found and being ended, so search until nothing new turns up.
    while marked := [
        each for each in psutil.process_iter() if each.pid not in ended and _mark(each).startswith(prefixes)
    ]:
        for process in marked:
            ended.add(process.pid)
            with suppress(psutil.Error):
                process.kill()


def _mark(process: psutil.Process) -> str:
    """In the middle of an `exec`, a process shows no environment. Then it is not asleep, and is looked at again."""
    with suppress(psutil.Error, OSError):
        for _ in range(_LOOKS_MAX):
            if environment := process.environ():
                return environment.get(RUN_MARK, "")
            if process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return process.environ().get(RUN_MARK, "")
            time.sleep(0.001)
    return ""


def remove_tree(folder: Path) -> None:
    """Also where a check has taken away the permission to write."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    with suppress(OSError):
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
