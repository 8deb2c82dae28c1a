"""Tokens and cost. A row holds what its event added, so a session counts once however often it was logged."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from verdictd.daemon.journal.rows import Projects, Scan, matching, to_time
from verdictd.protocol.events import Record, UsageRecorded
from verdictd.protocol.tasks.task import Task

_FIGURES = ("total_tokens", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
_ROLES = ("executor", "acceptance")
_COLUMNS = ", ".join(f"{name} {'REAL' if name == 'cost_usd' else 'INTEGER'}" for name in _FIGURES)
_SUMS = ", ".join(f"sum({name})" for name in _FIGURES)
_PLACES = ", ".join("?" for _ in _FIGURES)

TABLES = {
    "usage": [
        f"""CREATE TABLE usage (
            seq INTEGER PRIMARY KEY, task_id TEXT NOT NULL, project TEXT NOT NULL, role TEXT NOT NULL,
            at TEXT NOT NULL, session TEXT, {_COLUMNS})""",
        "CREATE INDEX usage_by_task ON usage (task_id)",
        "CREATE INDEX usage_by_time ON usage (at)",
        "CREATE INDEX usage_by_session ON usage (session) WHERE session IS NOT NULL",
    ],
    # The highest figures logged for each run of a session. The run '' is the session as a whole.
    "usage_readings": [f"CREATE TABLE usage_readings (session TEXT, run TEXT, {_COLUMNS}, PRIMARY KEY (session, run))"],
}

_Figures = list[float | None]
_RAISE_READING = f"INSERT INTO usage_readings VALUES (?, ?, {_PLACES}) ON CONFLICT DO UPDATE SET " + ", ".join(
    f"{name} = coalesce(max({name}, excluded.{name}), {name}, excluded.{name})" for name in _FIGURES
)
_SUMMARY = (
    f"SELECT {_SUMS}, count(DISTINCT ifnull(session, seq)), "
    + ", ".join(f"ifnull(sum(total_tokens) FILTER (WHERE role = '{role}'), 0)" for role in _ROLES)
    + " FROM usage"
)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for record in records:
        if isinstance(event := record.event, UsageRecorded):
            figures: _Figures = [getattr(event.usage, name) for name in _FIGURES]
            session, _, run = (event.session_digest or "").partition("/")
            if session:
                db.execute(_RAISE_READING, [session, run, *figures])
                figures = _uncounted(db, session)
            if any(figures) or not session:
                row = [record.seq, record.task_id, event.project, event.role, to_time(record.at), session or None]
                db.execute(f"INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, {_PLACES})", [*row, *figures])


def _uncounted(db: sqlite3.Connection, session: str) -> _Figures:
    """A session has used as much as its total says, or its runs together if that is more."""
    readings = db.execute(f"SELECT {_SUMS} FROM usage_readings WHERE session = ? GROUP BY run = ''", [session])
    columns = zip(*readings.fetchall(), strict=True)
    used = [max((each for each in column if each is not None), default=None) for column in columns]
    counted = db.execute(f"SELECT {_SUMS} FROM usage WHERE session = ?", [session]).fetchall()[0]
    return [now and round(now - (before or 0), 9) for now, before in zip(used, counted, strict=True)]


def of_task(db: sqlite3.Connection, task_id: str) -> dict[str, Any] | None:
    return _summary(db.execute(f"{_SUMMARY} WHERE task_id = ?", [task_id]).fetchall())


async def totals(scan: Scan, project: Projects, since: datetime) -> dict[str, Any] | None:
    wanted, parameters = matching({"project": project})
    return _summary(await scan(f"{_SUMMARY} WHERE {wanted} AND at >= :since", parameters | {"since": to_time(since)}))


def _summary(rows: list[Any]) -> dict[str, Any] | None:
    [(*tokens, cost, records, executor, acceptance)] = rows
    if not records:
        return None
    return {
        **dict(zip(_FIGURES[:-1], tokens, strict=True)),
        **({} if cost is None else {"cost_usd": round(cost, 6)}),
        "records": records,
        "by_role": {"executor": executor, "acceptance": acceptance},
    }
