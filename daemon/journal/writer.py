"""The connection that writes. A whole transaction is one hop to a thread, where aiosqlite takes one a statement."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import cast

import trio
from outcome import capture

from verdictd.daemon.journal.rows import transaction

_PAUSE_S_MAX = 0.002


async def sleep_until_rescheduled() -> object:
    """Wait in a way that no cancellation ends. An event in a shielded scope costs several times as much."""
    return await trio.lowlevel.wait_task_rescheduled(lambda _: trio.lowlevel.Abort.FAILED)


class Writer:
    """One caller at a time uses it."""

    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connect, self._db = connect, connect()
        # trio's own threads and a pool's futures each slow writes by a few percent.
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="journal", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()

    async def run[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """`work` runs to its end and is waited for, so no cancelled caller can leave a transaction open."""
        self._start(work)
        return cast(T, await sleep_until_rescheduled())

    async def transact(self, statements: Callable[[sqlite3.Connection], None]) -> None:
        """The event loop stands still for the statements, and goes on during the commit.

        Each statement gives up the interpreter's lock, and a busy event loop is slow to give it back. Without the
        pause, the disk would get its work only once the loop had none left, and the two would never overlap.
        """
        staged: SimpleQueue[None] = SimpleQueue()

        def work(db: sqlite3.Connection) -> None:
            with transaction(db):
                statements(db)
                staged.put(None)

        self._start(work)
        with suppress(Empty):
            staged.get(timeout=_PAUSE_S_MAX)
        await sleep_until_rescheduled()

    def _start(self, work: Callable[[sqlite3.Connection], object]) -> None:
        caller, token = trio.lowlevel.current_task(), trio.lowlevel.current_trio_token()
        self._jobs.put(lambda: token.run_sync_soon(trio.lowlevel.reschedule, caller, capture(work, self._db)))

    async def reconnect(self) -> None:
        """A connection that found its file read-only stays so."""
        old, self._db = self._db, await self.run(lambda _: self._connect())
        await self.run(lambda _: old.close())

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        self._db.close()
