"""Keeping the git stores and the caches within their disk budget. These calls block."""

import os
import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from verdictd.daemon.engine.caches import FolderCache
from verdictd.daemon.host.git.intake import task_ref
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.rows import decode_task
from verdictd.protocol.tasks.task import Status

PACKS_MAX = 20
SPENT_WORK_KEPT = timedelta(days=30)
CACHE_BYTES_MAX = 20 * 1024**3
CACHE_IDLE_S_MAX = 30 * 24 * 3600


def work_refs(store: GitStore) -> list[str]:
    return store.git.text("for-each-ref", "--format=%(refname)", "refs/work").split()


def spent_refs(db: sqlite3.Connection, project: str, refs: Collection[str], now: datetime) -> list[str]:
    """Those of tasks that failed long ago and were answered. A ref that the journal does not know is kept."""
    prefixes = {ref.rpartition("/")[0] for ref in refs}
    spent, needed = set(), set()
    for (state,) in db.execute("SELECT state FROM tasks WHERE project = ?", [project]):
        task = decode_task(state)
        is_over = task.status is Status.FAILED and not task.needs_user and now - task.updated_at > SPENT_WORK_KEPT
        if is_over and (prefix := task_ref(task.id)) in prefixes:
            spent.add(prefix)
        # By commit, since a recheck reviews work that lies under its predecessor's refs.
        if task.pin and not is_over:
            needed.add(task.pin.commit)
    return [ref for ref in refs if ref.rpartition("/")[0] in spent and ref.rpartition("/")[2] not in needed]


def drop_work(store: GitStore, refs: Collection[str]) -> None:
    if refs:
        with store.turn:
            _clear_unfinished(store)
            store.git.text("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))
            _repack(store, "-a")


def merge_packs(store: GitStore) -> None:
    """Each report adds a pack. Only the small ones are rewritten, and no object is dropped."""
    if len(list(store.path.glob("objects/pack/pack-*.pack"))) > PACKS_MAX:
        with store.turn:
            _clear_unfinished(store)
            _repack(store, "--geometric=2")


def _repack(store: GitStore, which: str) -> None:
    store.git.text("pack-refs", "--all")
    store.git.text("repack", "--quiet", "-d", "-n", "--no-write-bitmap-index", "--threads=1", which)


def _clear_unfinished(store: GitStore) -> None:
    """The caller has the store's turn, so these were left by a daemon that was killed."""
    for glob in ("*.lock", "packed-refs.new", "refs/**/*.lock", "objects/pack/.tmp-*", "objects/pack/tmp_*"):
        for path in store.path.glob(glob):
            path.unlink()


def trim_caches(home: Home) -> None:
    """Of all projects together, the most recently used that fit are kept."""
    used_at = {}
    for kind in ("builds", "packages"):
        for path in home.caches.resolve().glob(f"*/{kind}/*"):
            with suppress(FileNotFoundError):
                used_at[path] = path.stat().st_mtime
    room = CACHE_BYTES_MAX
    for path in sorted(used_at, key=used_at.__getitem__, reverse=True):
        size = _size(path, used_at[path])
        if size > room or time.time() - used_at[path] > CACHE_IDLE_S_MAX:
            FolderCache(path, ()).discard()
        else:
            room -= size


@lru_cache(maxsize=1000)
def _size(folder: Path, _as_of: float) -> int:
    size = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                size += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return size
