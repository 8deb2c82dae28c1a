"""A work tree as a git tree, uncommitted and untracked files included."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host.git import lfs
from verdictd.daemon.host.git.command import SUBMODULE_MODE, Git
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.daemon.host.secrets.untracked import looks_secret

_ENCRYPTING_FILTER = re.compile(r"crypt|sops|secret|vault|\bage\b")

_CONFLICT = "has a merge conflict. Resolve it and `git add` it"
# Such a change may be work that the reviewer must see, or a local password that it must not.
_HIDDEN = (
    "is changed, but marked assume-unchanged or skip-worktree. If the change is part of the work, clear the mark with "
    "`git update-index --no-assume-unchanged` or `--no-skip-worktree`"
)
_ENCRYPTED = "is encrypted by a git filter, which is never run here, and would reach the reviewer in the clear"


@dataclass(frozen=True)
class Snapshot:
    tree: str
    withheld: list[str]
    """Untracked paths that were left out."""
    obstacles: dict[str, str]
    submodules: list[str]


def take_snapshot(git: Git, work: WorkTree, untracked: list[str]) -> Snapshot:
    """`git` runs in `work`, with an index and objects of its own."""
    _copy_index(work, Path(git.env["GIT_INDEX_FILE"]))
    entries = _index_entries(git)
    marked = _clear_marks(git, work, entries)
    changes = git.pairs("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
    withheld = {path for path in untracked if path.endswith("/") or looks_secret(work.top, path)}
    present = [path for change, path in changes if change != "D"] + [path for path in untracked if path not in withheld]
    obstacles = {path: _CONFLICT for change, path in changes if change == "U"}

    filters = _filters(git, present)
    obstacles |= {path: _ENCRYPTED for path, name in filters.items() if _ENCRYPTING_FILTER.search(name)}
    if "lfs" in filters.values():
        pointed = lfs.pointers(git)
        only_touched = {path for path in present if path in pointed and lfs.holds(work.top / path, pointed[path])}
        present = [path for path in present if path not in only_touched]

    git.update_index([path for change, path in changes if change == "D"], "--force-remove", "--stdin")
    git.update_index(present, "--add", "--remove", "--replace", "--stdin")
    if marked:
        now = _index_entries(git)
        obstacles |= {path: _HIDDEN for path in marked if now.get(path, "")[1:] != entries[path][1:]}
    submodules = [path for path, entry in entries.items() if entry.startswith(SUBMODULE_MODE, 2)]
    return Snapshot(git.text("write-tree", "--missing-ok"), sorted(withheld), obstacles, submodules)


def _copy_index(work: WorkTree, index: Path) -> None:
    """The user's index knows which files are unchanged, so only the others are read."""
    for part in (work.git_dir / "index", *work.git_dir.glob("sharedindex.*")):
        if part.exists():
            shutil.copy2(part, index.with_name(part.name))


def _index_entries(git: Git) -> dict[str, str]:
    """Give each path with its tag, mode, object and stage."""
    rows = (row.partition("\t") for row in git.fields("ls-files", "-z", "-v", "--stage"))
    return {path: entry for entry, _, path in rows}


def _clear_marks(git: Git, work: WorkTree, entries: dict[str, str]) -> list[str]:
    """Make git look at the files that it was told to overlook. Those outside a sparse checkout stay as they are."""
    assumed = [path for path, entry in entries.items() if entry[0].islower()]
    skipped = [path for path, entry in entries.items() if entry[0] in "Ss" and os.path.lexists(work.top / path)]
    git.update_index(assumed, "--no-assume-unchanged", "--stdin")
    git.update_index(skipped, "--no-skip-worktree", "--stdin")
    return assumed + skipped


def _filters(git: Git, paths: list[str]) -> dict[str, str]:
    fields = git.fields("check-attr", "-z", "--stdin", "filter", stdin=paths) if paths else []
    return dict(zip(fields[::3], fields[2::3], strict=True))
