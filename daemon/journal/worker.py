"""A SQLite connection on its own thread. aiosqlite needs asyncio, so it lives behind a blocking portal."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

import aiosqlite
import anyio
import trio
from anyio.from_thread import BlockingPortal

T = TypeVar("T")


class _Connection(aiosqlite.Connection):
    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """A whole transaction in one hop to the thread, where the public methods take one for each statement."""
        return cast(T, await self._execute(work, self._conn))  # type: ignore[no-untyped-call]

    def replace(self, old: sqlite3.Connection) -> None:
        self._connection = self._connector()
        old.close()


class Worker:
    def __init__(self, connection: _Connection, loop: asyncio.AbstractEventLoop) -> None:
        self._connection = connection
        self._loop = loop

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Once started, `work` runs to its end, so no cancelled caller can leave a transaction open."""
        done, token = anyio.Event(), trio.lowlevel.current_trio_token()
        future = asyncio.run_coroutine_threadsafe(self._connection.run(work), self._loop)
        future.add_done_callback(lambda _: token.run_sync_soon(done.set))
        await done.wait()
        return future.result()

    async def reconnect(self) -> None:
        """A connection that found its file read-only stays so."""
        await self.run(self._connection.replace)


@contextmanager
def open_worker(portal: BlockingPortal, connect: Callable[[], sqlite3.Connection]) -> Iterator[Worker]:
    with portal.wrap_async_context_manager(_Connection(connect, iter_chunk_size=64)) as connection:
        yield Worker(cast(_Connection, connection), portal.call(asyncio.get_running_loop))
