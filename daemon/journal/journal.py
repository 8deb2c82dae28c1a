"""The open journal: one writer, and reads straight from the projections."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread

from verdictd.daemon.host.disk import lack_of_room
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.commit import GroupCommit
from verdictd.daemon.journal.format import connect_read_only, connect_writer, long_reader, stopped_at
from verdictd.daemon.journal.guard import WAL_BYTES_MAX, FileGuard
from verdictd.daemon.journal.projections import artifacts, links, refresh_projections, registry, tasks
from verdictd.daemon.journal.rows import SETS_TASK_TEXT, Scan, last_seq, latest_seq, record_at, select_records
from verdictd.daemon.journal.writer import Writer
from verdictd.protocol.events import AdrEnacted, Event, Record, TaskAmended, TaskDrafted
from verdictd.protocol.tasks.task import Task

_RECORDS_KEPT, _TASKS_KEPT = 4, 256


class Journal:
    def __init__(self, db: sqlite3.Connection, guard: FileGuard, scan: Scan) -> None:
        self.db = db
        """Read-only, for indexed and bounded queries: those take less time than a hop to another thread."""
        self.guard = guard
        self._commit = GroupCommit(guard)
        self.scan = scan
        self._just_written: OrderedDict[str, Task] = OrderedDict()
        """The next call is often about one of these, and each commit empties the cache of `db`."""
        # A long text is read page by page, and would be decoded whole for each.
        self._record_at = lru_cache(_RECORDS_KEPT)(partial(record_at, db))

    async def append(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._just_written.pop(task.id, None)  # Until this returns, only the file knows which state holds.
        await self._commit.append(records, tasks)
        self._just_written.update((task.id, task) for task in tasks)
        while len(self._just_written) > _TASKS_KEPT:
            self._just_written.popitem(last=False)

    async def watch(self) -> None:
        """When cancelled, rescue a journal that was deleted since the last write. It is still open here."""
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True), suppress(OSError):
                await self._commit.finish()
                await self.guard.inspect()

    async def damage(self) -> str | None:
        try:
            [(verdict,)] = await self.scan("PRAGMA quick_check(1)", {})
        except sqlite3.Error as error:
            verdict = str(error)
        return None if verdict == "ok" else str(verdict)

    def task(self, task_id: str) -> Task | None:
        return self._just_written.get(task_id) or tasks.load(self.db, task_id)

    def history(self, task_id: str) -> list[Record]:
        return list(select_records(self.db, "WHERE task_id = ? ORDER BY seq", [task_id]))

    def records_with_key(self, key: str) -> list[Record]:
        return list(select_records(self.db, "WHERE request_key = ? ORDER BY seq", [key]))

    def registry_records(self) -> list[Record]:
        return registry.records(self.db)

    def active_task_ids(self) -> list[str]:
        return tasks.active_ids(self.db)

    def blocks_transitively(self, blocker_id: str, blocked_id: str) -> bool:
        return links.blocks_transitively(self.db, blocker_id, blocked_id)

    def enactments(self, record: Record) -> list[AdrEnacted]:
        return adrs.enactments_of(self.db, record)

    def has_artifact(self, project: str, title: str) -> bool:
        return bool(artifacts.newest_first(self.db, {"project": project, "title": title}, 1))

    def latest[E: Event](self, task_id: str, event_type: type[E]) -> E | None:
        event = self._latest(task_id, "type = ?", [event_type.__name__])
        return event if isinstance(event, event_type) else None

    def task_text(self, task_id: str) -> str:
        event = self._latest(task_id, SETS_TASK_TEXT)
        return (isinstance(event, TaskDrafted | TaskAmended) and event.task_text) or ""

    def _latest(self, task_id: str, condition: str, parameters: Sequence[object] = ()) -> Event | None:
        seq = latest_seq(self.db, task_id, condition, parameters)
        return None if seq is None else self._record_at(seq).event


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    _bring_up_to_date(path)
    with (
        closing(Writer(lambda: _connect_guarded(path))) as writer,
        long_reader(path) as (portal, scanner),
        closing(connect_read_only(path)) as db,
    ):
        seq = last_seq(db)  # The first read makes the files that the guard then watches.
        turn = anyio.CapacityLimiter(1)

        async def scan(query: str, parameters: Mapping[str, object]) -> list[Any]:
            return list(
                await to_thread.run_sync(portal.call, scanner.execute_fetchall, query, parameters, limiter=turn)
            )

        yield Journal(db, FileGuard(path, writer, seq), scan)


def _bring_up_to_date(path: Path) -> None:
    try:
        with closing(connect_writer(path)) as db:
            refresh_projections(db)
    except (SetupError, sqlite3.Error) as error:
        if path.parent.is_dir() and (lack := lack_of_room(path.parent)):
            raise SetupError(f"The journal cannot be opened, as {lack}. Make room, and start again.") from None
        if isinstance(error, SetupError):
            raise
        raise stopped_at(path, error) from None


def _connect_guarded(path: Path) -> sqlite3.Connection:
    # It takes the mode of a read-only journal, and SQLite would then never write through it in this process.
    with suppress(OSError):
        Path(f"{path}-shm").chmod(0o600)
    db = connect_writer(path)
    # The guard makes a checkpoint whenever the log has outgrown this size.
    db.executescript(f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {WAL_BYTES_MAX}")
    return db
