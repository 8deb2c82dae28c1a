"""Tables derived from the events, written in the same transaction as they are.

Each module here has `TABLES` (name to CREATE statements) and `project(db, records, tasks)`, and holds the
queries of its tables. Raise its `REVISION` when the same events should give other rows.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from types import ModuleType

from verdictd.daemon.discovery import modules_in
from verdictd.daemon.journal.format import transaction
from verdictd.daemon.journal.projections.tasks import load
from verdictd.daemon.journal.rows import select_records, to_json
from verdictd.protocol.apply import apply
from verdictd.protocol.events import Record, TaskEvent
from verdictd.protocol.task import Task

_BATCH_RECORDS_MAX = 100


@cache
def projections() -> list[ModuleType]:
    return modules_in(__name__)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    """`tasks` are the ones that `records` changed, as those left them."""
    for projection in projections():
        projection.project(db, records, tasks)


def refresh_projections(db: sqlite3.Connection) -> None:
    """Rebuild the projections if another version of the code defined them."""
    definitions = [(each.TABLES, getattr(each, "REVISION", 1)) for each in projections()]
    fingerprint = hashlib.sha256(to_json([definitions, Task.__struct_fields__]).encode()).hexdigest()
    if db.execute("SELECT value FROM meta WHERE name = 'projections'").fetchone() != (fingerprint,):
        with transaction(db):
            reset_projections(db)
            replay_into(db, select_records(db, "ORDER BY seq"))
            db.execute("INSERT OR REPLACE INTO meta VALUES ('projections', ?)", [fingerprint])


def reset_projections(db: sqlite3.Connection) -> None:
    for projection in projections():
        for table, statements in projection.TABLES.items():
            db.execute(f"DROP TABLE IF EXISTS {table}")
            for statement in statements:
                db.execute(statement)


def replay_into(db: sqlite3.Connection, records: Iterable[Record]) -> None:
    """Project `records`, in bounded memory. The caller holds a transaction."""
    for batch in _batches(records):
        tasks: dict[str, Task] = {}
        for record in batch:
            if isinstance(record.event, TaskEvent):
                tasks[record.task_id] = apply(tasks.get(record.task_id) or load(db, record.task_id), record)
        project(db, batch, list(tasks.values()))


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    for record in records:
        batch.append(record)
        if len(batch) == _BATCH_RECORDS_MAX:
            yield batch
            batch = []
    yield batch
