"""The tasks that autopilot has something to do with, and what its executors have spent."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime

from verdictd.daemon.journal.rows import decode_task, to_time
from verdictd.protocol.autopilot.mandate import awaits_executor
from verdictd.protocol.events import ExecutorRan, Record
from verdictd.protocol.runs import Spend
from verdictd.protocol.tasks.task import NOT_DISPATCHED, Task

TABLES = {
    "dispatch": [
        """CREATE TABLE dispatch (
            task_id TEXT PRIMARY KEY, project TEXT NOT NULL, need TEXT NOT NULL, rank TEXT NOT NULL,
            not_before TEXT NOT NULL) WITHOUT ROWID""",
        "CREATE INDEX dispatch_in_order ON dispatch (need, project, rank)",
        "CREATE INDEX dispatch_by_time ON dispatch (not_before) WHERE not_before != ''",
    ],
    "executor_runs": [
        """CREATE TABLE executor_runs (
            seq INTEGER PRIMARY KEY, project TEXT NOT NULL, at TEXT NOT NULL,
            runs INTEGER NOT NULL, minutes REAL NOT NULL, tokens INTEGER NOT NULL, usd REAL NOT NULL)""",
        "CREATE INDEX executor_runs_by_time ON executor_runs (project, at)",
    ],
}


def project(db: sqlite3.Connection, records: Sequence[Record], tasks: Sequence[Task]) -> None:
    for task in tasks:
        is_changed = task.criteria.is_amended or task.criteria.version > 1
        if need := _need(task):
            row = [task.id, task.project, need, _rank(task), _not_before(task)]
            db.execute("INSERT OR REPLACE INTO dispatch VALUES (?, ?, ?, ?, ?)", row)
        elif task.offer.ai_eligible or is_changed or task.dispatch != NOT_DISPATCHED:
            db.execute("DELETE FROM dispatch WHERE task_id = ?", [task.id])
    for record in records:
        if isinstance(record.event, ExecutorRan):
            spent = record.event.spent
            run = [record.seq, record.project, to_time(record.at), spent.runs, spent.minutes, spent.tokens, spent.usd]
            db.execute("INSERT INTO executor_runs VALUES (?, ?, ?, ?, ?, ?, ?)", run)


def _need(task: Task) -> str | None:
    if task.dispatch.landing == "owed":
        return "landing"
    if task.holding.lease:
        return "running" if task.is_autopilots else None
    if task.review.owed and task.is_autopilots:
        return "reviewing"
    if not awaits_executor(task):
        return None
    if task.dispatch.requested_executor:
        return "requested"
    return "offered" if task.offer.is_by_person else "offered by an agent"


def _rank(task: Task) -> str:
    if task.is_closed:
        return to_time(task.updated_at)
    # Work that was begun on an older tip goes first.
    is_begun = task.is_autopilots or task.dispatch.follows_up
    return f"{0 if is_begun else 1} {task.offer.priority} {to_time(task.created_at)}"


def _not_before(task: Task) -> str:
    """Returned work of someone else's is left to its author for a while."""
    moment = task.dispatch.retries.not_before if task.is_autopilots else task.reserved_until
    return to_time(moment) if moment else ""


class JournalBacklog:
    """Answers what autopilot asks of the journal."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def offered(self, project: str, by_agents_too: bool, now: datetime, limit: int) -> list[Task]:
        return self._with_need(
            ["offered", "offered by an agent"] if by_agents_too else ["offered"], project, now, limit
        )

    def requested(self, now: datetime) -> list[Task]:
        return self._with_need(["requested"], None, now)

    def held_by_executors(self) -> list[Task]:
        return self._with_need(["running"], None)

    def owed_landings(self, project: str | None) -> list[Task]:
        return self._with_need(["landing"], project)

    def on_their_way(self, project: str) -> list[Task]:
        return [task for task in self._with_need(["reviewing", "landing"], project) if not task.inbox]

    def _with_need(
        self, needs: Sequence[str], project: str | None, now: datetime | None = None, limit: int = -1
    ) -> list[Task]:
        """List tasks, best first. With `now`, only those that are due are listed."""
        of_project = "AND project = :project" if project else ""
        query = f"""SELECT rank, state FROM (
                        SELECT task_id, rank FROM dispatch INDEXED BY dispatch_in_order
                        WHERE need = :need {of_project} AND not_before <= :now ORDER BY rank LIMIT :limit
                    ) JOIN tasks ON id = task_id"""
        parameters = {"project": project, "now": to_time(now) if now else "9999", "limit": limit}
        rows = sorted(row for need in needs for row in self._db.execute(query, parameters | {"need": need}).fetchall())
        return [decode_task(state) for _, state in rows]

    def next_due(self, now: datetime) -> datetime | None:
        query = "SELECT min(not_before) FROM dispatch WHERE not_before != '' AND not_before > ?"
        [(moment,)] = self._db.execute(query, [to_time(now)]).fetchall()
        return datetime.fromisoformat(moment) if moment else None

    def spent(self, project: str, since: datetime) -> Spend:
        query = """SELECT total(runs), total(minutes), total(tokens), total(usd) FROM executor_runs
                   WHERE project = ? AND at >= ?"""
        [(runs, minutes, tokens, usd)] = self._db.execute(query, [project, to_time(since)]).fetchall()
        return Spend(int(runs), minutes, int(tokens), usd)
