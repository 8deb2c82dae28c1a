"""Incidents by id. Their texts stay in the events."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence

from verdictd.daemon.journal.rows import matching, record_at
from verdictd.protocol.events import IncidentRecorded, Record
from verdictd.protocol.limits import ROW_ID_MAX
from verdictd.protocol.tasks.task import Task

TABLES = {
    "incidents": [
        """CREATE TABLE incidents (
            id INTEGER PRIMARY KEY, seq INTEGER NOT NULL UNIQUE, task_id TEXT NOT NULL, project TEXT)""",
        "CREATE INDEX incidents_by_project ON incidents (project)",
        "CREATE INDEX incidents_by_task ON incidents (task_id)",
    ]
}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(record.event, IncidentRecorded):
            row = [record.seq, record.task_id, record.project]
            db.execute("INSERT INTO incidents (seq, task_id, project) VALUES (?, ?, ?)", row)


def newest_first(
    db: sqlite3.Connection, equal: Mapping[str, object], limit: int, before_id: int | None = None
) -> Iterator[tuple[int, Record]]:
    wanted, parameters = matching(equal)
    query = f"SELECT id, seq FROM incidents WHERE {wanted} AND id < :before ORDER BY id DESC LIMIT :limit"
    rows = db.execute(query, parameters | {"before": before_id or ROW_ID_MAX, "limit": limit}).fetchall()
    return ((incident_id, record_at(db, seq)) for incident_id, seq in rows)
