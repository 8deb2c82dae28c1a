"""Telling a full disk from other failures. Programs that meet one say so in many ways, or not at all."""

import shutil
from pathlib import Path

FREE_BYTES_MIN = 16 * 1024 * 1024


def lack_of_room(folder: Path) -> str | None:
    """Why nothing that needs this folder's disk can be trusted to work."""
    if shutil.disk_usage(folder).free >= FREE_BYTES_MIN:
        return None
    return f"the disk of {folder} has less than {FREE_BYTES_MIN >> 20} MiB free"
