"""Holds the stores and caches to their budget. They grow only with writes, so an idle daemon does nothing here."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import anyio
import structlog
from anyio import to_thread

from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.main.wiring import App
from verdictd.daemon.services import pruning as budget

_PAUSE_S = 5
_SWEEP_EVERY = timedelta(days=1)
log = structlog.get_logger()


async def run(app: App) -> None:
    swept_at: dict[str, datetime] = {}
    while True:
        await anyio.sleep(_PAUSE_S)
        seen, now = app.journal.guard.seq, app.ledger.clock.now()
        for project in [path.stem for path in app.home.stores.glob("*.git")]:
            with _logging_failure(project):
                await to_thread.run_sync(budget.merge_packs, GitStore(app.home, project))
                is_due = project not in swept_at or now - swept_at[project] > _SWEEP_EVERY
                # A running review has commits in the store that no ref keeps.
                if is_due and not any(app.home.runs.glob("*")):
                    swept_at[project] = now
                    await _sweep(app, project, now)
        with _logging_failure(None):
            await to_thread.run_sync(budget.trim_caches, app.home)
        if app.journal.guard.seq == seen:
            await app.feed.wait_for_change()


async def _sweep(app: App, project: str, now: datetime) -> None:
    store = GitStore(app.home, project)
    refs = await to_thread.run_sync(budget.work_refs, store)
    spent = await app.journal.scan(lambda db: budget.spent_refs(db, project, refs, now))
    await to_thread.run_sync(budget.drop_work, store, spent)
    if spent:
        log.info("pruned", project=project, snapshots=len(spent))


@contextmanager
def _logging_failure(project: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("pruning_failed", project=project, error=repr(error))
