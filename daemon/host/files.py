"""Finding and copying files in folders that an author controls, without following a link out of them."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

_NEVER_SEARCHED = (".git", ".venv", "node_modules")
_DEPTH_MAX = 40
# Both keep links as links and file times as they are, and share blocks where the file system can.
_COPY = ("cp", "-cpPR") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")


class UnsafePath(Exception):
    pass


def is_direct(path: Path) -> bool:
    """No part of it is a symbolic link. Parts are tried from the top, so none is followed to find that out."""
    return not any(map(os.path.islink, (*reversed(path.parents), path)))


def refuse_links(path: Path) -> None:
    if not is_direct(path):
        raise UnsafePath(f"{path} is a symbolic link or lies behind one, and the daemon follows none there.")


def find(folder: Path, glob: str) -> list[Path]:
    """What matches under `folder`. A link can match, but is never entered."""
    return sorted(set(_find(folder, PurePosixPath(glob).parts, 0))) if is_direct(folder) else []


def _find(folder: Path, parts: tuple[str, ...], depth: int) -> Iterator[Path]:
    if not parts or depth > _DEPTH_MAX:
        return
    entries = []
    with suppress(OSError):
        entries = list(os.scandir(folder))
    if parts[0] == "**":
        yield from _find(folder, parts[1:] or ("*",), depth)
    for entry in entries:
        if not fnmatchcase(entry.name, parts[0]):
            continue
        if len(parts) == 1:
            yield Path(entry)
        elif entry.is_dir(follow_symlinks=False) and not (parts[0] == "**" and entry.name in _NEVER_SEARCHED):
            yield from _find(Path(entry), parts if parts[0] == "**" else parts[1:], depth + 1)


def copy_new(source: Path, target: Path) -> None:
    """Copy a file or a folder, unless the target is there already. The copy shares nothing writable with it."""
    refuse_links(source)
    refuse_links(target.parent)
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        done = subprocess.run([*_COPY, source, target], capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise OSError(done.stderr.strip()[:1000])


def stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does. Unlike the time of modification, it cannot be set back."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
