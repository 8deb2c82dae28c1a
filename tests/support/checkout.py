import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_of_the_checkout(folder):
    """As a fresh clone would have it, with the uncommitted changes."""
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", ".agents", ".*_cache"))
    return folder
