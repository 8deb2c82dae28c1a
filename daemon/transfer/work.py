"""Reported work, which lies in the git stores and not in the journal."""

import shutil
import sqlite3
from itertools import batched, groupby
from operator import itemgetter
from pathlib import Path

from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home, SetupError

_COMMITS_ASKED_MAX = 5000
_COPY_ATTEMPTS_MAX = 3
_UNFINISHED = shutil.ignore_patterns("intake-*", "tmp_*", ".tmp-*", "*.lock")
_KEPT = """SELECT project, id, json_extract(state, '$.work.pin.commit') AS pinned FROM tasks
           WHERE pinned IS NOT NULL
               AND (status IN ('ACCEPTED', 'REPORTED') OR json_extract(state, '$.inbox') IS NOT NULL)
           ORDER BY project"""


def missing_work(home: Home, db: sqlite3.Connection) -> list[str]:
    """Give a line for the person if the stores lack work that is accepted, in review or in the inbox."""
    count, first = 0, None
    for project, rows in groupby(db.execute(_KEPT), itemgetter(0)):
        for some in batched(rows, _COMMITS_ASKED_MAX, strict=False):
            present = _present(GitStore(home, project), [commit for _, _, commit in some])
            missing = [task_id for _, task_id, commit in some if commit not in present]
            count, first = count + len(missing), first or next(iter(missing), None)
    if not count:
        return []
    return [
        f"The reported work of {count} task(s), first {first}, is not in {home.stores}, so it can be neither shown "
        "nor reviewed. Copy that folder from the old home or a backup."
    ]


def _present(store: GitStore, commits: list[str]) -> set[str]:
    try:
        return set(store.git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(commits)).split("\n"))
    except GitError:
        return set()


def copy_store(store: Path, copy: Path) -> None:
    """Copy a store beside a running daemon. A ref is written after its objects, so refs are copied first."""
    for attempts_left in reversed(range(_COPY_ATTEMPTS_MAX)):
        try:
            copy.mkdir(parents=True)
            names = [path.name for path in store.iterdir()]
            wanted = set(names) - _UNFINISHED(store, names)
            for name in sorted(wanted, key=lambda name: (name != "refs", name == "objects")):
                if (store / name).is_dir():
                    shutil.copytree(store / name, copy / name, symlinks=True, ignore=_UNFINISHED)
                else:
                    shutil.copy2(store / name, copy / name)
            return
        except (FileNotFoundError, shutil.Error) as error:
            # A file that went away was packed into another, which this attempt may have missed.
            if not attempts_left:
                raise SetupError(f"{store} cannot be copied: {str(error)[:300]}") from None
            shutil.rmtree(copy)
