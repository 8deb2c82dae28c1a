"""Keeps the search index close behind the journal, so that a search has little to catch up on."""

import anyio
import structlog

from verdictd.daemon.journal.rows import last_seq
from verdictd.daemon.main.wiring import App

_QUIET_S = 0.5
_BACKLOG_EVENTS_MAX = 20_000
log = structlog.get_logger()


async def run(app: App) -> None:
    index, db = app.index, app.journal.db
    try:
        while True:
            seen = last_seq(db)
            await anyio.sleep(_QUIET_S)
            # A burst of writes has the processor to itself.
            if last_seq(db) == seen or seen - index.reached > _BACKLOG_EVENTS_MAX:
                try:
                    await index.catch_up()
                except Exception:
                    log.exception("indexing_failed")  # Tasks go on without it, and the next search tries again.
                if last_seq(db) == seen:
                    await app.feed.wait_for_change()
    finally:
        await index.close()
