"""Which events make up the registry, so that starting up reads only those."""

import sqlite3
from collections.abc import Sequence

from verdictd.daemon.journal.rows import select_records
from verdictd.protocol.events import Record, RegistryEvent
from verdictd.protocol.tasks.task import Task

TABLES = {"registry_events": ["CREATE TABLE registry_events (seq INTEGER PRIMARY KEY)"]}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(record.event, RegistryEvent):
            db.execute("INSERT INTO registry_events VALUES (?)", [record.seq])


def records(db: sqlite3.Connection) -> list[Record]:
    return list(select_records(db, "WHERE seq IN (SELECT seq FROM registry_events) ORDER BY seq"))
