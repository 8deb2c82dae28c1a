"""Keeping the git stores and the caches within their disk budget."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path

import anyio
import structlog
from anyio import to_thread

from verdictd.actors.ledger import Ledger
from verdictd.daemon.engine.caches import FolderCache
from verdictd.daemon.host.files import remove_tree
from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.intake import task_ref
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.projections import tasks

PACKS_MAX = 20
SPENT_WORK_KEPT = timedelta(days=30)
CACHE_BYTES_MAX = 20 * 1024**3
CACHE_IDLE_S_MAX = 30 * 24 * 3600
_PAUSE_S = 5
_SWEEP_EVERY = timedelta(days=1)
log = structlog.get_logger()


async def keep_pruning(home: Home, journal: Journal, ledger: Ledger) -> None:
    """The stores and caches grow only with writes, so an idle daemon does nothing here."""
    swept_at: dict[str, datetime] = {}
    while True:
        await anyio.sleep(_PAUSE_S)
        seen, now = journal.guard.seq, ledger.clock.now()
        for project in [path.stem for path in home.stores.glob("*.git")]:
            store, is_due = GitStore(home, project), project not in swept_at or now - swept_at[project] > _SWEEP_EVERY
            try:
                await store.write(partial(merge_packs, store))
                # A running review has commits in the store that no ref keeps.
                if is_due and not any(home.runs.glob("*")):
                    swept_at[project] = now
                    await store.write(partial(drop_work, store, await spent_refs(journal, store, now)))
            except (GitError, OSError) as error:
                log.warning("pruning_failed", project=project, error=repr(error))
        await to_thread.run_sync(trim_caches, home)
        if journal.guard.seq == seen:
            await ledger.feed.wait_for_change()


async def spent_refs(journal: Journal, store: GitStore, now: datetime) -> list[str]:
    """List the refs of tasks that failed long ago and were answered. A ref that the journal does not know is kept."""
    refs = (await to_thread.run_sync(store.git.text, "for-each-ref", "--format=%(refname)", "refs/work")).split()
    work = await tasks.pinned_work(journal.scan, store.path.stem, now - SPENT_WORK_KEPT)
    spent = {task_ref(task_id) for task_id, _, is_over in work if is_over}
    # Work is kept by its commit, since a recheck reviews work that lies under its predecessor's refs.
    needed = {commit for _, commit, is_over in work if not is_over}
    return [ref for ref in refs if ref.rpartition("/")[0] in spent and ref.rpartition("/")[2] not in needed]


def drop_work(store: GitStore, refs: Collection[str]) -> None:
    if refs:
        _clear_unfinished(store)
        store.git.text("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))
        _repack(store, "-a")
        log.info("pruned", project=store.path.stem, snapshots=len(refs))


def merge_packs(store: GitStore) -> None:
    """Each report adds a pack. Only the small ones are rewritten, and no object is dropped."""
    if len(list(store.path.glob("objects/pack/pack-*.pack"))) > PACKS_MAX:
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
    """Keep the most recently used caches that fit, of all projects together."""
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


def clear_leftovers(home: Home) -> None:
    """Remove what the runs of a daemon that was killed left behind."""
    remove_tree(home.runs)
    for scratch in home.stores.glob("*.git/intake-*"):
        remove_tree(scratch)
