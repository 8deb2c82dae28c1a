"""Telling a full disk from other failures. Programs that meet one say so in many ways, or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FREE_BYTES_MIN = 16 * 1024 * 1024


class NoRoom(OSError):
    pass


def lack_of_room(folder: Path) -> str | None:
    """Say why nothing that needs this folder's disk can be trusted to work."""
    if shutil.disk_usage(folder).free >= FREE_BYTES_MIN:
        return None
    return f"the disk of {folder} has less than {FREE_BYTES_MIN >> 20} MiB free"


@contextmanager
def room_in(folder: Path) -> Iterator[None]:
    """Work that starts or ends on a full disk raises `NoRoom`, in place of its result or its failure."""
    _require_room(folder)
    try:
        yield
    except Exception:
        _require_room(folder)
        raise
    _require_room(folder)


def _require_room(folder: Path) -> None:
    if lack := lack_of_room(folder):
        raise NoRoom(lack)
