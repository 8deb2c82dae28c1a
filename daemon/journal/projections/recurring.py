"""The latest instance of each recurring task."""

import sqlite3
from collections.abc import Sequence

from verdictd.daemon.journal.rows import decode_task
from verdictd.protocol.events import Record, TaskDrafted
from verdictd.protocol.tasks.task import Task

TABLES = {"last_instances": ["CREATE TABLE last_instances (recurring_id TEXT PRIMARY KEY, task_id TEXT NOT NULL)"]}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(event := record.event, TaskDrafted) and event.recurring_id:
            db.execute("INSERT OR REPLACE INTO last_instances VALUES (?, ?)", [event.recurring_id, record.task_id])


def last_instance(db: sqlite3.Connection, recurring_id: str) -> Task | None:
    query = "SELECT state FROM last_instances JOIN tasks ON id = task_id WHERE last_instances.recurring_id = ?"
    rows = db.execute(query, [recurring_id]).fetchall()
    return decode_task(rows[0][0]) if rows else None
