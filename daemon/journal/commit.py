"""Group commit: whatever is waiting when the disk is free goes into one transaction."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import structlog
import trio

from verdictd.daemon.journal.guard import FileGuard
from verdictd.daemon.journal.projections import project
from verdictd.daemon.journal.rows import insert_records, last_seq
from verdictd.daemon.journal.writer import sleep_until_rescheduled
from verdictd.protocol.events import Record
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.task import Task

log = structlog.get_logger()


@dataclass
class _Append:
    records: Sequence[Record]
    tasks: Sequence[Task]
    caller: trio.lowlevel.Task
    is_settled: bool = False
    error: Exception | None = None


class GroupCommit:
    """The first caller in line commits for all behind it, then hands the lead to the next."""

    def __init__(self, guard: FileGuard) -> None:
        self._guard = guard
        self._line: list[_Append] = []

    async def append(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        mine = _Append(records, tasks, trio.lowlevel.current_task())
        self._line.append(mine)
        if self._line[0] is not mine:
            await sleep_until_rescheduled()
        if not mine.is_settled:
            await self._lead()
        if isinstance(mine.error, sqlite3.Error | OSError):
            raise self._guard.refusal_for(mine.error)
        if mine.error:
            raise mine.error

    async def finish(self) -> None:
        """Wait until no commit is under way."""
        while self._line:
            await self.append((), ())

    async def _lead(self) -> None:
        batch = list(self._line)
        await self._commit([append for append in batch if append.records])
        del self._line[: len(batch)]
        for append in batch:
            append.is_settled = True
        for append in (*batch[1:], *self._line[:1]):
            trio.lowlevel.reschedule(append.caller)

    async def _commit(self, batch: list[_Append]) -> None:
        if not batch:
            return
        try:
            await self._guard.write(lambda db: _write(db, batch))
            self._guard.seq = batch[-1].records[-1].seq
        except Exception as error:
            if len(batch) == 1 or isinstance(error, sqlite3.OperationalError | OSError | Refused):
                log.error("commit_failed", task_id=batch[0].records[0].task_id, error=repr(error))
                for append in batch:
                    append.error = error
            else:
                # The disk is fine, so one append is at fault and must not take the others with it.
                for append in batch:
                    await self._commit([append])


def _write(db: sqlite3.Connection, batch: list[_Append]) -> None:
    records = [record for append in batch for record in append.records]
    for seq, record in enumerate(records, last_seq(db) + 1):
        record.seq = seq
    insert_records(db, records)
    project(db, records, [task for append in batch for task in append.tasks])
