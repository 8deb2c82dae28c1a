"""Tables derived from the events, written in the same transaction as they are.

Each module here has `TABLES` (name to CREATE statements) and `project(db, records, tasks)`, and holds the
queries of its tables. Raise its `REVISION` when the same events should give other rows.
"""

import hashlib
import sqlite3
from collections.abc import Sequence
from functools import cache
from types import ModuleType

import msgspec

from verdictd.daemon.host.discovery import modules_in
from verdictd.daemon.journal.projections.tasks import load
from verdictd.daemon.journal.rows import select_records, to_json, transaction
from verdictd.protocol.events import Record, TaskEvent
from verdictd.protocol.tasks.apply import apply
from verdictd.protocol.tasks.task import Task

_BATCH_RECORDS_MAX = 1000
_BATCH_CHARS_MAX = 2_000_000


@cache
def projections() -> list[ModuleType]:
    return modules_in(__name__)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    """`tasks` are the ones that `records` changed, as those left them."""
    for projection in projections():
        projection.project(db, records, tasks)


def refresh_projections(db: sqlite3.Connection) -> None:
    """Rebuild the projections if another version of the code defined them."""
    if not are_current(db):
        with transaction(db):
            rebuild_projections(db)


def rebuild_projections(db: sqlite3.Connection) -> None:
    reset_projections(db)
    replay = Replay(db)
    for record in select_records(db, "ORDER BY seq"):
        replay.add(record)
    replay.flush()
    db.execute("INSERT OR REPLACE INTO meta VALUES ('projections', ?)", [_fingerprint()])


def are_current(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT value FROM meta WHERE name = 'projections'").fetchall() == [(_fingerprint(),)]


def _fingerprint() -> str:
    definitions = [(each.TABLES, getattr(each, "REVISION", 1)) for each in projections()]
    state = [(field.name, getattr(field.type, "__struct_fields__", ())) for field in msgspec.structs.fields(Task)]
    return hashlib.sha256(to_json([definitions, state]).encode()).hexdigest()


def reset_projections(db: sqlite3.Connection) -> None:
    for projection in projections():
        for table, statements in projection.TABLES.items():
            db.execute(f"DROP TABLE IF EXISTS {table}")
            for statement in statements:
                db.execute(statement)


class Replay:
    """Projects any number of records in bounded memory. The caller holds a transaction, and ends with `flush`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._records: list[Record] = []
        self._tasks: dict[str, Task] = {}
        self._chars = 0

    def task(self, task_id: str) -> Task | None:
        return self._tasks.get(task_id) or load(self.db, task_id)

    def add(self, record: Record) -> None:
        if isinstance(record.event, TaskEvent):
            self._tasks[record.task_id] = apply(self.task(record.task_id), record)
        self._records.append(record)
        self._chars += len(to_json(record.event))
        if len(self._records) == _BATCH_RECORDS_MAX or self._chars > _BATCH_CHARS_MAX:
            self.flush()

    def flush(self) -> None:
        self._write(self._records, list(self._tasks.values()))
        self._records, self._tasks, self._chars = [], {}, 0

    def _write(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        project(self.db, records, tasks)
