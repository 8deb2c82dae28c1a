"""A SQLite connection on its own thread. aiosqlite needs asyncio to open and close it, so that is behind a portal."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar, cast

import aiosqlite
import trio
from anyio.from_thread import BlockingPortal

from verdictd.daemon.journal.format import transaction

T = TypeVar("T")
_PAUSE_S_MAX = 0.002


class Worker(aiosqlite.Connection):
    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Once started, `work` runs to its end, so no cancelled caller can leave a transaction open."""
        done, result = self._start(work)
        await done.wait()
        return result.result()

    async def transact(self, statements: Callable[[sqlite3.Connection], None]) -> None:
        """The event loop stands still for the statements, and goes on during the commit.

        Each statement gives up the interpreter's lock, and a busy event loop is slow to give it back. Without the
        pause, the disk would get its work only once the loop had none left, and the two would never overlap.
        """
        staged = threading.Event()

        def work(db: sqlite3.Connection) -> None:
            with transaction(db):
                statements(db)
                staged.set()

        done, result = self._start(work)
        staged.wait(_PAUSE_S_MAX)
        await done.wait()
        result.result()

    def _start(self, work: Callable[[sqlite3.Connection], T]) -> tuple[trio.Event, Future[T]]:
        """Straight to aiosqlite's thread and back. Its public methods take each statement through asyncio's too."""
        done, token = trio.Event(), trio.lowlevel.current_trio_token()
        result: Future[T] = Future()

        def run_and_tell() -> None:
            try:
                result.set_result(work(self._conn))
            except BaseException as error:
                result.set_exception(error)
            token.run_sync_soon(done.set)

        assert self._running, "the connection is closed, so nothing would ever answer"
        self._tx.put_nowait((None, run_and_tell))
        return done, result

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
