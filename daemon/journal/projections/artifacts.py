"""Artifacts without their bodies, which stay in the events. Those of one project and title are one document."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.rows import matching, to_time
from verdictd.protocol.events import ArtifactRecorded, Record
from verdictd.protocol.ids import GENERAL
from verdictd.protocol.limits import ROW_ID_MAX
from verdictd.protocol.tasks.task import Task

_NO_NOTE = "kind != 'note'"

TABLES = {
    "artifacts": [
        """CREATE TABLE artifacts (
            id INTEGER PRIMARY KEY, seq INTEGER NOT NULL UNIQUE, task_id TEXT, project TEXT NOT NULL,
            kind TEXT NOT NULL, title TEXT NOT NULL, version INTEGER NOT NULL, at TEXT NOT NULL)""",
        "CREATE INDEX artifacts_by_title ON artifacts (project, title, version)",
        "CREATE INDEX artifacts_by_project ON artifacts (project)",
        "CREATE INDEX artifacts_by_task ON artifacts (task_id)",
        # Each verdict adds a note, so those are never rare, and their writes need not pay for these.
        f"CREATE INDEX artifacts_by_kind ON artifacts (kind) WHERE {_NO_NOTE}",
        f"CREATE INDEX artifacts_by_project_and_kind ON artifacts (project, kind) WHERE {_NO_NOTE}",
    ],
    "adrs": adrs.TABLE,
}

_SHOWN = ("id", "task_id", "project", "kind", "title", "version", "at")
_INSERT = """INSERT INTO artifacts (seq, task_id, project, kind, title, at, version)
             SELECT ?1, ?2, ?3, ?4, ?5, ?6, ifnull(max(version), 0) + 1
             FROM artifacts WHERE project = ?3 AND title = ?5"""


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(event := record.event, ArtifactRecorded):
            task_id = None if record.task_id == GENERAL else record.task_id
            row = [record.seq, task_id, event.project, event.kind, event.title, to_time(record.at)]
            db.execute(_INSERT, row)
        adrs.follow(db, record)


def newest_first(
    db: sqlite3.Connection, equal: Mapping[str, object], limit: int, before_id: int | None = None
) -> list[dict[str, Any]]:
    wanted, parameters = matching(equal)
    conditions = [wanted, "id < :before"]
    if equal.get("kind", "note") != "note" and "task_id" not in equal:
        conditions.append(_NO_NOTE)  # SQLite uses a partial index only for a query that repeats its condition.
    query = f"""SELECT (SELECT status FROM adrs WHERE adrs.id = artifacts.id), {", ".join(_SHOWN)}
                FROM artifacts WHERE {" AND ".join(conditions)} ORDER BY id DESC LIMIT :limit"""
    rows = db.execute(query, parameters | {"before": before_id or ROW_ID_MAX, "limit": limit})
    return [dict(zip(_SHOWN, row, strict=True)) | ({"adr_status": status} if status else {}) for status, *row in rows]


def recorded(db: sqlite3.Connection, artifact_id: int) -> ArtifactRecorded:
    query = "SELECT payload FROM events JOIN artifacts USING (seq) WHERE id = ?"
    return msgspec.json.decode(db.execute(query, [artifact_id]).fetchall()[0][0], type=ArtifactRecorded)
