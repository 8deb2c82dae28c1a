"""How tasks ended, summed by day, project and executor. A task counts once, when it closes, for its last executor."""

import sqlite3
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

from verdictd.daemon.journal.rows import Projects, Scan, matching
from verdictd.protocol.events import Accepted, Failed, Record, ReportSubmitted, VerdictRecorded
from verdictd.protocol.tasks.task import Status, Task, is_verified

_SUMS = ("accepted", "first_pass", "unreviewed", "failed", "returns", "verdicts", "verdict_ms")

TABLES = {
    "outcomes": [
        f"""CREATE TABLE outcomes (
            day TEXT NOT NULL, project TEXT NOT NULL, executor TEXT NOT NULL,
            {", ".join(f"{name} INTEGER NOT NULL" for name in _SUMS)},
            PRIMARY KEY (day, project, executor)) WITHOUT ROWID"""
    ],
    # Only tasks that were reported and are still open.
    "verdict_waits": [
        """CREATE TABLE verdict_waits (
            task_id TEXT PRIMARY KEY, reported_ms INTEGER, verdicts INTEGER NOT NULL, verdict_ms INTEGER NOT NULL
        ) WITHOUT ROWID"""
    ],
}

_REPORTED = "INSERT INTO verdict_waits VALUES (?1, ?2, 0, 0) ON CONFLICT DO UPDATE SET reported_ms = ?2"
_JUDGED = """UPDATE verdict_waits
             SET verdicts = verdicts + 1, verdict_ms = verdict_ms + max(?2 - reported_ms, 0), reported_ms = NULL
             WHERE task_id = ?1 AND reported_ms IS NOT NULL"""
_CLOSED = (
    f"INSERT INTO outcomes VALUES (?, ?, ?{', ?' * len(_SUMS)}) "
    f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = {name} + excluded.{name}' for name in _SUMS)}"
)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        kind = type(record.event)
        if kind is ReportSubmitted or kind is VerdictRecorded:
            moment_ms = int(record.at.timestamp() * 1000)
            db.execute(_REPORTED if kind is ReportSubmitted else _JUDGED, [record.task_id, moment_ms])
        elif kind is Accepted or kind is Failed:
            _close(db, next(task for task in tasks if task.id == record.task_id), record.at.date())


def _close(db: sqlite3.Connection, task: Task, day: date) -> None:
    waits = db.execute("DELETE FROM verdict_waits WHERE task_id = ? RETURNING verdicts, verdict_ms", [task.id])
    timed = (waits.fetchall() or [(0, 0)])[0]
    if task.closing.is_imported:
        return
    is_done, is_failed = is_verified(task), task.status is Status.FAILED
    is_unreviewed = not (is_done or is_failed)
    sums = (is_done, is_done and not task.review.returns, is_unreviewed, is_failed, task.review.returns)
    key = (day.isoformat(), task.project, task.holding.executor or "")
    db.execute(_CLOSED, [*key, *sums, *((0, 0) if is_unreviewed else timed)])


async def totals(
    scan: Scan, project: Projects, since: date, by: Literal["day", "executor"] | None = None
) -> list[dict[str, Any]]:
    wanted, parameters = matching({"project": project})
    query = f"""SELECT {by or "NULL"}, {", ".join(f"ifnull(sum({name}), 0)" for name in _SUMS)} FROM outcomes
                WHERE day >= :since AND {wanted} {f"GROUP BY {by}" if by else ""}"""
    rows = await scan(query, parameters | {"since": since.isoformat()})
    return [({by: key} if by else {}) | dict(zip(_SUMS, sums, strict=True)) for key, *sums in rows]
