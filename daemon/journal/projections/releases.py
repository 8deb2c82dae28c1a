"""Releases, and accepted work with the release that first shipped it. Only accepted work has a row to mark."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from verdictd.daemon.journal.rows import Projects, decode_task, matching, select_records, to_time
from verdictd.protocol.events import Accepted, Record, Released
from verdictd.protocol.limits import ROW_ID_MAX
from verdictd.protocol.tasks.task import Task, is_verified

TABLES = {
    "releases": [
        "CREATE TABLE releases (seq INTEGER PRIMARY KEY, project TEXT NOT NULL, ref TEXT, at TEXT NOT NULL)",
        "CREATE INDEX releases_by_project ON releases (project)",
    ],
    "accepted_work": [
        """CREATE TABLE accepted_work (
            seq INTEGER PRIMARY KEY, task_id TEXT NOT NULL UNIQUE, project TEXT, is_verified INTEGER NOT NULL,
            release_seq INTEGER)""",
        "CREATE INDEX accepted_work_by_release ON accepted_work (release_seq) WHERE is_verified",
        "CREATE INDEX accepted_work_by_project ON accepted_work (project, release_seq) WHERE is_verified",
    ],
}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(event := record.event, Accepted):
            verified = any(is_verified(task) for task in tasks if task.id == record.task_id)
            work = [record.seq, record.task_id, record.project, verified]
            db.execute("INSERT INTO accepted_work VALUES (?, ?, ?, ?, NULL)", work)
        elif isinstance(event, Released):
            row = [record.seq, event.project, event.ref, to_time(record.at)]
            db.execute("INSERT INTO releases VALUES (?, ?, ?, ?)", row)
            db.executemany(
                "UPDATE accepted_work SET release_seq = ? WHERE task_id = ? AND +release_seq IS NULL",
                [(record.seq, item) for item in event.items],
            )


def newest_first(db: sqlite3.Connection, project: Projects, limit: int, before_seq: int | None) -> Iterator[Record]:
    wanted, parameters = matching({"project": project})
    chosen = f"SELECT seq FROM releases WHERE {wanted} AND seq < :before ORDER BY seq DESC LIMIT :limit"
    parameters |= {"before": before_seq or ROW_ID_MAX, "limit": limit}
    return select_records(db, f"WHERE seq IN ({chosen}) ORDER BY seq DESC", parameters)


def shipment(db: sqlite3.Connection, task_id: str, released_in: Projects = None) -> dict[str, Any] | None:
    wanted, parameters = matching({"project": released_in})
    first = "SELECT release_seq FROM accepted_work WHERE task_id = :task_id"
    query = f"SELECT seq, ref, at FROM releases WHERE seq = ({first}) AND {wanted}"
    rows = db.execute(query, parameters | {"task_id": task_id}).fetchall()
    return dict(zip(("seq", "ref", "at"), rows[0], strict=True)) if rows else None


def verified_tasks(
    db: sqlite3.Connection, project: str | None, *, shipped: bool, limit: int, offset: int = 0
) -> list[Task]:
    order = "ORDER BY release_seq DESC, seq DESC LIMIT :limit OFFSET :offset"
    chosen = f"SELECT task_id {_verified(project, shipped)} {order}"
    query = f"SELECT state FROM ({chosen}) CROSS JOIN tasks ON id = task_id"
    rows = db.execute(query, {"project": project, "limit": limit, "offset": offset})
    return [decode_task(state) for (state,) in rows]


def count_verified(db: sqlite3.Connection, project: str | None, *, shipped: bool, up_to: int) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 {_verified(project, shipped)} LIMIT :up_to)"
    return int(db.execute(query, {"project": project, "up_to": up_to}).fetchall()[0][0])


def _verified(project: str | None, shipped: bool) -> str:
    release = "release_seq > 0" if shipped else "release_seq IS NULL"
    return f"FROM accepted_work WHERE is_verified AND {release}{' AND project = :project' if project else ''}"
