"""A SQLite connection on its own thread. aiosqlite needs asyncio to open and close it, so that is behind a portal."""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar, cast

import aiosqlite
import trio
from anyio.from_thread import BlockingPortal

T = TypeVar("T")


class Worker(aiosqlite.Connection):
    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Once started, `work` runs to its end, so no cancelled caller can leave a transaction open.

        It goes straight to aiosqlite's thread and back. The public methods would take each statement there through
        asyncio's thread, and those hops cost more than the statements.
        """
        done, token, result = trio.Event(), trio.lowlevel.current_trio_token(), Future[T]()

        def run_and_tell() -> None:
            try:
                result.set_result(work(self._conn))
            except BaseException as error:
                result.set_exception(error)
            token.run_sync_soon(done.set)

        assert self._running, "the connection is closed, so nothing would ever answer"
        self._tx.put_nowait((None, run_and_tell))
        await done.wait()
        return result.result()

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
