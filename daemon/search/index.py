"""The open index. One worker thread at a time uses it, so a search holds up neither the event loop nor a commit."""

import sqlite3
from collections.abc import Callable
from functools import partial

import anyio

from verdictd.actors.feed import Feed
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.rows import last_seq
from verdictd.daemon.search.tables import connect_index, index_batch, remove_index
from verdictd.protocol.refusals import Refused

_WAIT_S_MAX = 25
_REST_S_MAX = 0.25
_QUIET_S = 0.5
_BACKLOG_EVENTS_MAX = 20_000
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_CORRUPT_VTAB, sqlite3.SQLITE_NOTADB)


class Index:
    def __init__(self, home: Home, journal: Journal) -> None:
        self._home, self._journal = home, journal
        self._turn = anyio.CapacityLimiter(1)
        self._db: sqlite3.Connection | None = None
        self._rest_until = 0.0
        self.reached = 0
        """The `seq` up to which events are known to be indexed."""

    async def search[T](self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run `query` on an index that holds every write answered so far."""
        await anyio.sleep_until(self._rest_until)
        started = anyio.current_time()
        with anyio.move_on_after(_WAIT_S_MAX) as patience:
            await self.catch_up()
        if patience.cancelled_caught:
            raise Refused("busy", f"The search index is being built, and has reached event {self.reached}. Call again.")
        found = await self._work(query)
        if last_seq(self._journal.db) > self.reached:
            # Writers share the interpreter with this thread, so while they are at work it rests between searches.
            now = anyio.current_time()
            self._rest_until = now + min(2 * (now - started), _REST_S_MAX)
        return found

    async def catch_up(self) -> None:
        """Index everything that is committed by now."""
        goal = last_seq(self._journal.db)
        while self.reached < goal:
            await self._work(partial(self._advance, goal))

    async def keep_up(self, feed: Feed) -> None:
        """Stay close behind the journal, so that a search has little to catch up on."""
        db = self._journal.db
        try:
            while True:
                seen = last_seq(db)
                await anyio.sleep(_QUIET_S)
                # A burst of writes has the processor to itself.
                if last_seq(db) == seen or seen - self.reached > _BACKLOG_EVENTS_MAX:
                    await self.catch_up()
                    if last_seq(db) == seen:
                        await feed.wait_for_change()
        finally:
            with anyio.CancelScope(shield=True):
                async with self._turn:
                    self._disconnect()

    async def _work[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await anyio.to_thread.run_sync(self._run, work, limiter=self._turn)

    def _advance(self, goal: int, db: sqlite3.Connection) -> None:
        self.reached = index_batch(db, goal)

    def _run[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            self._db = self._db or connect_index(self._home.search_index, self._home.journal)
            return work(self._db)
        except sqlite3.Error as error:
            self._disconnect()
            if error.sqlite_errorcode in _DAMAGED:
                remove_index(self._home.search_index)
                raise Refused("busy", "The search index was damaged and is being built again. Call again.") from None
            raise Refused("storage", f"The search index failed: {error}. Have the person check the disk.") from None

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db, self.reached = None, 0
