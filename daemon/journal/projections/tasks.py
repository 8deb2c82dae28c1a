"""Each task's state, with columns for what tasks are looked up by."""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from verdictd.daemon.journal.rows import decode_task, to_json, to_time
from verdictd.protocol.events import Record
from verdictd.protocol.task import Status, Task

TABLES = {
    "tasks": [
        """CREATE TABLE tasks (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, slug TEXT NOT NULL,
            created_by_kind TEXT NOT NULL, status TEXT NOT NULL, updated_at TEXT NOT NULL, accept_state TEXT,
            needs_user TEXT, ready INTEGER NOT NULL, ai_eligible INTEGER NOT NULL, priority INTEGER NOT NULL,
            reserved_until TEXT, active INTEGER NOT NULL, holder_id TEXT, workdir TEXT, held_until TEXT,
            state TEXT NOT NULL)""",
        "CREATE INDEX tasks_by_time ON tasks (updated_at)",
        "CREATE INDEX tasks_by_project ON tasks (project, updated_at)",
        "CREATE INDEX tasks_by_status ON tasks (status, updated_at)",
        "CREATE INDEX tasks_in_inbox ON tasks (updated_at) WHERE needs_user IS NOT NULL",
        "CREATE INDEX tasks_stopped ON tasks (project) WHERE status = 'FAILED' AND needs_user IS NOT NULL",
        "CREATE INDEX tasks_on_offer ON tasks (priority) WHERE ready AND ai_eligible",
        "CREATE INDEX tasks_on_offer_by_project ON tasks (project, priority) WHERE ready AND ai_eligible",
        "CREATE INDEX tasks_active ON tasks (holder_id) WHERE active",
        "CREATE INDEX tasks_by_workdir ON tasks (workdir, held_until) WHERE workdir IS NOT NULL",
    ]
}

_STILL_HELD = "9999"
_FIXED = ("id", "project", "created_by_kind")
_CHANGING = (
    *("slug", "status", "updated_at", "accept_state", "needs_user", "ready", "ai_eligible", "priority"),
    *("reserved_until", "active", "holder_id", "workdir", "held_until", "state"),
)
_UPSERT = (
    f"INSERT INTO tasks ({', '.join(_FIXED + _CHANGING)}) VALUES ({', '.join('?' for _ in _FIXED + _CHANGING)}) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _CHANGING)}"
)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    db.executemany(_UPSERT, map(_row, tasks))


def _row(task: Task) -> tuple[object, ...]:
    entry = task.needs_user
    returned_at = task.untaken_since if task.status is Status.REWORK else None
    return (
        task.id,
        task.project,
        task.created_by.kind,
        task.slug,
        task.status.value,
        to_time(task.updated_at),
        task.accept_state,
        entry and entry.reason,
        task.is_ready,
        task.ai_eligible,
        task.priority,
        returned_at and to_time(returned_at + timedelta(seconds=task.lease_seconds)),
        task.is_active,
        task.lease and task.lease.holder.id,
        task.workdir,
        _STILL_HELD if task.lease else task.last_held_at and to_time(task.last_held_at),
        to_json(task),
    )


def _select(db: sqlite3.Connection, clauses: str, parameters: Sequence[object]) -> list[Task]:
    return [decode_task(state) for (state,) in db.execute(f"SELECT state FROM tasks {clauses}", parameters)]


def load(db: sqlite3.Connection, task_id: str) -> Task | None:
    found = _select(db, "WHERE id = ?", [task_id])
    return found[0] if found else None


def active_ids(db: sqlite3.Connection) -> list[str]:
    return [
        task_id
        for (task_id,) in db.execute("SELECT id FROM tasks INDEXED BY tasks_active WHERE active ORDER BY +updated_at")
    ]


def held_by(db: sqlite3.Connection, actor_id: str) -> list[Task]:
    return _select(db, "WHERE active AND holder_id = ?", [actor_id])


def on_offer(db: sqlite3.Connection, project: str | None, now: datetime, limit: int) -> list[Task]:
    """Ready and eligible tasks, best first. One that was just returned is left for its author to retake."""
    clauses = "WHERE ready AND ai_eligible AND (reserved_until IS NULL OR reserved_until <= ?)"
    if project:
        return _select(
            db, f"{clauses} AND project = ? ORDER BY priority, number LIMIT ?", [to_time(now), project, limit]
        )
    return _select(db, f"{clauses} ORDER BY priority, number LIMIT ?", [to_time(now), limit])


def stopped(db: sqlite3.Connection, project: str) -> list[Task]:
    """Failed tasks that the person has yet to answer."""
    clauses = "INDEXED BY tasks_stopped WHERE status = 'FAILED' AND needs_user IS NOT NULL AND project = ?"
    return _select(db, clauses, [project])


def others_held_in(db: sqlite3.Connection, workdir: str, task_id: str, since: datetime) -> list[str]:
    query = "SELECT id FROM tasks WHERE workdir = ? AND held_until > ? AND id != ? LIMIT 5"
    return [other for (other,) in db.execute(query, [workdir, to_time(since), task_id])]


def newest_first(
    db: sqlite3.Connection, equal: Mapping[str, object], in_inbox: bool | None, cursor: str | None, limit: int
) -> list[tuple[str, Task]]:
    """Tasks whose columns have the values in `equal`, each with the cursor that continues after it."""
    conditions, parameters = [f"{column} = ?" for column in equal], list(equal.values())
    if in_inbox is not None:
        conditions.append("needs_user IS NOT NULL" if in_inbox else "needs_user IS NULL")
    if cursor:
        updated_at, _, number = cursor.partition("~")
        conditions.append("(updated_at, number) < (?, CAST(? AS INTEGER))")
        parameters += [updated_at, number]
    rows = db.execute(
        f"SELECT updated_at || '~' || number, state FROM tasks {'INDEXED BY tasks_in_inbox' if in_inbox else ''} "
        f"WHERE {' AND '.join(conditions) or 1} ORDER BY updated_at DESC, number DESC LIMIT ?",
        [*parameters, limit],
    )
    return [(position, decode_task(state)) for position, state in rows]
