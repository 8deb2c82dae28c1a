"""A SQLite connection on its own thread. aiosqlite needs asyncio to open and close it, so that is behind a portal."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar, cast

import aiosqlite
import outcome
import trio
from anyio.from_thread import BlockingPortal

from verdictd.daemon.journal.format import transaction

T = TypeVar("T")
_PAUSE_S_MAX = 0.002


async def sleep_until_rescheduled() -> object:
    """A wait that no cancellation ends. An event in a shielded scope does the same at several times the cost."""
    return await trio.lowlevel.wait_task_rescheduled(lambda _: trio.lowlevel.Abort.FAILED)


class Worker(aiosqlite.Connection):
    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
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
        """Straight to aiosqlite's thread and back. Its public methods take each statement through asyncio's too."""
        caller, token = trio.lowlevel.current_task(), trio.lowlevel.current_trio_token()

        def run_and_tell() -> None:
            token.run_sync_soon(trio.lowlevel.reschedule, caller, outcome.capture(work, self._conn))

        assert self._running, "the connection is closed, so nothing would ever answer"
        self._tx.put_nowait((None, run_and_tell))

    async def reconnect(self) -> None:
        """A connection that found its file read-only stays so."""

        def replace(old: sqlite3.Connection) -> None:
            self._connection = self._connector()
            old.close()

        await self.run(replace)


@contextmanager
def open_worker(portal: BlockingPortal, connect: Callable[[], sqlite3.Connection]) -> Iterator[Worker]:
    with portal.wrap_async_context_manager(Worker(connect, iter_chunk_size=64)) as worker:
        yield cast(Worker, worker)
