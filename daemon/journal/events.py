"""Bounded queries of the events. `equal` gives wanted values of the columns `task_id`, `project` and `type`."""

import sqlite3
from collections.abc import Iterator, Mapping

from verdictd.daemon.journal.rows import matching, select_records
from verdictd.protocol.events import PersonNeeded, Record, VerdictRecorded
from verdictd.protocol.limits import ROW_ID_MAX
from verdictd.protocol.review.results import Gate


def after(
    db: sqlite3.Connection, equal: Mapping[str, object], seq: int, limit: int, until: int = ROW_ID_MAX
) -> Iterator[Record]:
    wanted, parameters = matching(equal)
    clauses = f"WHERE {wanted} AND seq > :after AND seq <= :until ORDER BY seq LIMIT :limit"
    return select_records(db, clauses, parameters | {"after": seq, "until": until, "limit": limit})


def newest_first(db: sqlite3.Connection, equal: Mapping[str, object], limit: int, without: str = "") -> list[Record]:
    wanted, parameters = matching(equal)
    clauses = f"WHERE {wanted} AND type != :without ORDER BY seq DESC LIMIT :limit"
    return list(select_records(db, clauses, parameters | {"without": without, "limit": limit}))


def seq_back(db: sqlite3.Connection, equal: Mapping[str, object], count: int = 0) -> int:
    """Give the `seq` after which the last `count` events come."""
    wanted, parameters = matching(equal)
    query = f"SELECT seq FROM events WHERE {wanted} ORDER BY seq DESC LIMIT :count, 1"
    rows = db.execute(query, parameters | {"count": count}).fetchall()
    return rows[0][0] if rows else 0


def latest_gate(db: sqlite3.Connection, task_id: str) -> Gate | None:
    clauses = (
        "WHERE task_id = ? AND (type = 'ReportSubmitted' OR type IN ('VerdictRecorded', 'PersonNeeded') "
        "AND json_type(payload, '$.gate') = 'object') ORDER BY seq DESC LIMIT 1"
    )
    events = [record.event for record in select_records(db, clauses, [task_id])]
    return next((event.gate for event in events if isinstance(event, VerdictRecorded | PersonNeeded)), None)
