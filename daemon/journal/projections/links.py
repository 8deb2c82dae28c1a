"""Links between tasks."""

import sqlite3
from collections.abc import Sequence

from verdictd.daemon.journal.rows import to_time
from verdictd.protocol.events import Record, TaskLinked, TaskUnlinked
from verdictd.protocol.tasks.task import Task

TABLES = {
    "links": [
        """CREATE TABLE links (
            from_task TEXT NOT NULL, kind TEXT NOT NULL, to_task TEXT NOT NULL, at TEXT NOT NULL,
            PRIMARY KEY (from_task, kind, to_task)) WITHOUT ROWID""",
        "CREATE INDEX links_by_target ON links (to_task)",
    ]
}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        match event := record.event:
            case TaskLinked():
                row = [record.task_id, event.kind, event.to_task_id, to_time(record.at)]
                db.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", row)
            case TaskUnlinked():
                key = [record.task_id, event.kind, event.to_task_id]
                db.execute("DELETE FROM links WHERE from_task = ? AND kind = ? AND to_task = ?", key)


def outgoing(db: sqlite3.Connection, task_id: str) -> list[dict[str, str]]:
    rows = db.execute("SELECT to_task, kind, at FROM links WHERE from_task = ? ORDER BY at", [task_id])
    return [{"from_task": task_id, "to_task": to_task, "kind": kind, "at": at} for to_task, kind, at in rows]


def incoming(db: sqlite3.Connection, task_id: str) -> list[dict[str, str]]:
    rows = db.execute("SELECT from_task, kind FROM links WHERE to_task = ? ORDER BY at", [task_id])
    return [{"from_task": from_task, "kind": kind} for from_task, kind in rows]


def blocks_transitively(db: sqlite3.Connection, blocker_id: str, blocked_id: str) -> bool:
    query = """WITH RECURSIVE reached (id) AS (
                   VALUES (?) UNION SELECT to_task FROM links JOIN reached ON from_task = id WHERE kind = 'blocks')
               SELECT 1 FROM reached WHERE id = ? LIMIT 1"""
    return bool(db.execute(query, [blocker_id, blocked_id]).fetchall())
