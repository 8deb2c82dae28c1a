"""Replaying a history that is not taken on trust, and appending one to the journal."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.ownership import own
from verdictd.daemon.journal.format import connect_writer
from verdictd.daemon.journal.projections import Replay, refresh_projections, registry
from verdictd.daemon.journal.rows import insert_records, last_seq, transaction
from verdictd.protocol.events import Record, RegistryEvent
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.history import ImpossibleHistory, check_next
from verdictd.protocol.tasks.task import Task

BAD_EVENT = (ImpossibleHistory, Refused, ValueError, OverflowError, RecursionError, sqlite3.IntegrityError)
"""What reading or replaying an event can raise when the event is at fault."""


class CheckedReplay(Replay):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        db.execute("PRAGMA cache_size = -32000")
        self.registry = Registry()
        self.seq = 0

    def add(self, record: Record) -> None:
        if record.seq != self.seq + 1:
            raise ImpossibleHistory(
                f"event {record.seq} stands where event {self.seq + 1} should, so events are missing or repeated"
            )
        check_next(record.task_id, record.event, self.task, self.registry)
        if isinstance(record.event, RegistryEvent):
            self.registry.apply(record)
        super().add(record)
        self.seq = record.seq


class Appender(CheckedReplay):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.seq = last_seq(db)
        for record in registry.records(db):
            self.registry.apply(record)

    def _write(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        try:
            insert_records(self.db, records)
            super()._write(records, tasks)
        except BAD_EVENT as error:
            # They are written in batches, so the event that is being read is not the one at fault.
            raise SetupError(f"One of events {records[0].seq} to {records[-1].seq} cannot be stored: {error}") from None


@contextmanager
def appending(home: Home, if_it_fails: str = "Nothing was imported.") -> Iterator[Appender]:
    """Append in one transaction, so that an import that fails or is killed changes nothing."""
    os.umask(0o077)
    with own(home), closing(connect_writer(home.journal)) as db:
        try:
            refresh_projections(db)
            with transaction(db):
                appender = Appender(db)
                yield appender
                appender.flush()
        except (sqlite3.Error, SetupError) as error:
            raise SetupError(f"{str(error).removesuffix('.')}. {if_it_fails}") from None
