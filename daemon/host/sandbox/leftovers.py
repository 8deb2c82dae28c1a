"""Removing what runs leave behind, also when the daemon that started them was killed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from verdictd.daemon.host.home import Home


def clear_leftovers(home: Home) -> None:
    remove_tree(home.runs)
    for scratch in home.stores.glob("*.git/intake-*"):
        remove_tree(scratch)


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
