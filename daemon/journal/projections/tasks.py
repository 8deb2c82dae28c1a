"""Each task's state, with columns for what tasks are looked up by.

Every value that lists filter by is one bit of `facets`. Few combinations occur, and `task_counts` knows which, so
a list with any filters merges a few ranges of one index, and a write keeps two such indexes instead of one a filter.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import get_args

from verdictd.daemon.journal.rows import Projects, Scan, decode_task, matching, to_json, to_time
from verdictd.protocol.events import Record
from verdictd.protocol.identity import ActorKind
from verdictd.protocol.ids import slug_of
from verdictd.protocol.tasks.task import AcceptState, Lane, Status, Task, lane_of

_COUNT_NEW = "INSERT INTO task_counts VALUES (new.project, new.facets, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;"
_OLD_COUNT = "project = old.project AND facets = old.facets"

TABLES = {
    "task_counts": [
        """CREATE TABLE task_counts (
            project TEXT NOT NULL, facets INTEGER NOT NULL, tasks INTEGER NOT NULL,
            PRIMARY KEY (project, facets)) WITHOUT ROWID"""
    ],
    "tasks": [
        """CREATE TABLE tasks (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, slug TEXT NOT NULL,
            facets INTEGER NOT NULL, status TEXT NOT NULL, updated_at TEXT NOT NULL, on_offer INTEGER NOT NULL,
            priority INTEGER NOT NULL, reserved_until TEXT, active INTEGER NOT NULL, holder_id TEXT, workdir TEXT,
            held_until TEXT, state TEXT NOT NULL)""",
        "CREATE INDEX tasks_by_slug ON tasks (slug, project)",
        "CREATE INDEX tasks_by_facets ON tasks (facets, updated_at)",
        "CREATE INDEX tasks_by_project ON tasks (project, facets, updated_at)",
        "CREATE INDEX tasks_on_offer ON tasks (priority) WHERE on_offer",
        "CREATE INDEX tasks_on_offer_by_project ON tasks (project, priority) WHERE on_offer",
        "CREATE INDEX tasks_active ON tasks (holder_id) WHERE active",
        "CREATE INDEX tasks_by_workdir ON tasks (workdir, held_until) WHERE workdir IS NOT NULL",
        f"CREATE TRIGGER tasks_count_new AFTER INSERT ON tasks BEGIN {_COUNT_NEW} END",
        f"""CREATE TRIGGER tasks_count_changed AFTER UPDATE ON tasks WHEN old.facets != new.facets BEGIN
            DELETE FROM task_counts WHERE {_OLD_COUNT} AND tasks = 1;
            UPDATE task_counts SET tasks = tasks - 1 WHERE {_OLD_COUNT};
            {_COUNT_NEW} END""",
    ],
}

_FACETS: dict[str, tuple[object, ...]] = {
    "status": tuple(Status),
    "lane": get_args(Lane),
    "accept_state": (None, *get_args(AcceptState)),
    "created_by_kind": get_args(ActorKind),
    **dict.fromkeys(("open", "ready", "needs_user", "ai_eligible"), (False, True)),
}
_BITS = {
    facet: 1 << place
    for place, facet in enumerate((name, value) for name, values in _FACETS.items() for value in values)
}
REVISION = [1, list(_BITS)]

_STILL_HELD = "9999"
_FIXED = ("id", "project", "slug")
_CHANGING = (
    *("facets", "status", "updated_at", "on_offer", "priority"),
    *("reserved_until", "active", "holder_id", "workdir", "held_until", "state"),
)
_UPSERT = (
    f"INSERT INTO tasks ({', '.join(_FIXED + _CHANGING)}) VALUES ({', '.join('?' for _ in _FIXED + _CHANGING)}) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _CHANGING)}"
)


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    db.executemany(_UPSERT, map(_row, tasks))


def _row(task: Task) -> tuple[object, ...]:
    return (
        task.id,
        task.project,
        slug_of(task.id),
        _facets(task),
        task.status.value,
        to_time(task.updated_at),
        task.is_ready and task.offer.ai_eligible,
        task.offer.priority,
        task.reserved_until and to_time(task.reserved_until),
        task.is_active,
        task.holding.lease and task.holding.lease.holder.id,
        task.work.workdir,
        _STILL_HELD if task.holding.lease else task.holding.last_held_at and to_time(task.holding.last_held_at),
        to_json(task),
    )


def _facets(task: Task) -> int:
    return (
        _BITS["status", task.status]
        | _BITS["lane", lane_of(task)]
        | _BITS["accept_state", task.review.accept_state]
        | _BITS["created_by_kind", task.created_by.kind]
        | _BITS["open", not task.is_closed]
        | _BITS["ready", task.is_ready]
        | _BITS["needs_user", task.needs_user is not None]
        | _BITS["ai_eligible", task.offer.ai_eligible]
    )


def _select(db: sqlite3.Connection, clauses: str, parameters: Sequence[object] | Mapping[str, object]) -> list[Task]:
    return [decode_task(state) for (state,) in db.execute(f"SELECT state FROM tasks {clauses}", parameters)]


def load(db: sqlite3.Connection, task_id: str) -> Task | None:
    found = _select(db, "WHERE id = ?", [task_id])
    return found[0] if found else None


def with_slug(db: sqlite3.Connection, slug: str, project: Projects, limit: int) -> list[Task]:
    """Give tasks whose id ends in `slug` after its date. Within a project, the newest come first."""
    wanted, parameters = matching({"slug": slug, "project": project})
    clauses = f"INDEXED BY tasks_by_slug WHERE {wanted} ORDER BY project DESC, number DESC LIMIT :limit"
    return _select(db, clauses, parameters | {"limit": limit})


def active_ids(db: sqlite3.Connection) -> list[str]:
    return [
        task_id
        for (task_id,) in db.execute("SELECT id FROM tasks INDEXED BY tasks_active WHERE active ORDER BY +updated_at")
    ]


def held_by(db: sqlite3.Connection, actor_id: str) -> list[Task]:
    return _select(db, "WHERE active AND holder_id = ?", [actor_id])


def on_offer(db: sqlite3.Connection, project: Projects, now: datetime, limit: int) -> list[Task]:
    """List ready and eligible tasks, best first. One that was just returned is left for its author."""
    wanted, parameters = matching({"project": project})
    clauses = f"WHERE on_offer AND (reserved_until IS NULL OR reserved_until <= :now) AND {wanted}"
    parameters |= {"now": to_time(now), "limit": limit}
    return _select(db, f"{clauses} ORDER BY priority, number LIMIT :limit", parameters)


def stopped(db: sqlite3.Connection, project: str) -> list[Task]:
    groups, parameters = _groups({"project": project, "status": Status.FAILED, "needs_user": True})
    clauses = f"INDEXED BY tasks_by_project WHERE project = :project AND facets IN (SELECT facets {groups})"
    found = _select(db, clauses, parameters | {"project": project})
    return sorted(found, key=lambda task: task.updated_at, reverse=True)


def others_held_in(db: sqlite3.Connection, workdir: str, task_id: str, since: datetime) -> list[str]:
    query = "SELECT id FROM tasks WHERE workdir = ? AND held_until > ? AND id != ? LIMIT 5"
    return [other for (other,) in db.execute(query, [workdir, to_time(since), task_id])]


def last_accepted_in(db: sqlite3.Connection, workdir: str, before: datetime) -> Task | None:
    clauses = "INDEXED BY tasks_by_workdir WHERE workdir = ? AND held_until <= ? ORDER BY held_until DESC LIMIT 20"
    return next(
        (task for task in _select(db, clauses, [workdir, to_time(before)]) if task.status is Status.ACCEPTED), None
    )


def count(db: sqlite3.Connection, equal: Mapping[str, object]) -> int:
    """Count the tasks that have the `project` and the facets in `equal`."""
    groups, parameters = _groups(equal)
    return int(db.execute(f"SELECT total(tasks) {groups}", parameters).fetchall()[0][0])


def newest_first(
    db: sqlite3.Connection, equal: Mapping[str, object], cursor: str | None, limit: int
) -> list[tuple[str, Task]]:
    """Give tasks with the `project` and the facets in `equal`, each with the cursor that continues after it."""
    groups, parameters = _groups(equal)
    within, _ = matching({"project": equal.get("project")})
    source = f"tasks_by_project WHERE {within} AND" if equal.get("project") else "tasks_by_facets WHERE"
    updated_at, _, number = (cursor or "9999~0").partition("~")
    # SQLite leaves each range of the IN as soon as a row cannot make the page.
    query = f"""SELECT updated_at || '~' || number, state FROM tasks WHERE number IN (
                    SELECT number FROM tasks INDEXED BY {source} facets IN (SELECT facets {groups})
                    AND (updated_at, number) < (:updated_at, CAST(:number AS INTEGER))
                    ORDER BY updated_at DESC, number DESC LIMIT :limit)
                ORDER BY updated_at DESC, number DESC"""
    rows = db.execute(query, parameters | {"updated_at": updated_at, "number": number, "limit": limit})
    return [(position, decode_task(state)) for position, state in rows]


def _groups(equal: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    wanted = sum(_BITS[facet] for facet in equal.items() if facet[0] != "project")
    within, parameters = matching({"project": equal.get("project")})
    return f"FROM task_counts WHERE facets & :wanted = :wanted AND {within}", parameters | {"wanted": wanted}


async def pinned_work(scan: Scan, project: str, failed_before: datetime) -> list[tuple[str, str | None, bool]]:
    """List each task's id and pinned commit, and whether it failed before that time and was answered."""
    query = """SELECT id, json_extract(state, '$.work.pin.commit'),
                   status = 'FAILED' AND updated_at < :before AND json_extract(state, '$.inbox') IS NULL
               FROM tasks WHERE project = :project"""
    return await scan(query, {"project": project, "before": to_time(failed_before)})
