"""Which ADR versions are proposed, in force or replaced. It is part of the artifacts projection, whose ids it uses.

An agent's version comes into force only through a report made after it, since only then does a reviewer see it.
"""

import sqlite3

import msgspec

from verdictd.daemon.journal.rows import latest_seq, to_json
from verdictd.protocol.events import Accepted, AdrConfirmed, ArtifactRecorded, PersonAnswered, Record
from verdictd.protocol.review.adr import Adr
from verdictd.protocol.tasks.task import DONE_BY_USER, Status, Task

TABLE = [
    """CREATE TABLE adrs (
        id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL, task_id TEXT NOT NULL,
        supersedes TEXT NOT NULL, status TEXT NOT NULL, in_force_seq INTEGER)""",
    "CREATE INDEX adrs_by_status ON adrs (project, status, title)",
    "CREATE INDEX adrs_by_task ON adrs (task_id, project, status)",
]
_NO_LIMIT = 2**62


def add(db: sqlite3.Connection, artifact_id: int, record: Record, event: ArtifactRecorded) -> None:
    row = [artifact_id, record.seq, event.project, event.title, record.task_id, to_json(event.supersedes)]
    db.execute("INSERT INTO adrs VALUES (?, ?, ?, ?, ?, ?, 'proposed', NULL)", row)
    if record.actor.is_user:
        _enact(db, artifact_id, record.seq)


def follow(db: sqlite3.Connection, record: Record) -> None:
    event = record.event
    if isinstance(event, AdrConfirmed):
        _enact(db, event.artifact_id, record.seq)
    elif isinstance(event, Accepted) and event.outcome != DONE_BY_USER:
        _enact_reviewed(db, record)
    elif isinstance(event, PersonAnswered) and event.successor:
        query = "UPDATE adrs SET task_id = ? WHERE task_id = ? AND project = ? AND status = 'proposed'"
        db.execute(query, [event.successor, record.task_id, record.project])


def is_in_force(db: sqlite3.Connection, project: str, artifact_id: int) -> bool:
    query = "SELECT 1 FROM adrs WHERE id = ? AND project = ? AND status = 'in_force'"
    return bool(db.execute(query, [artifact_id, project]).fetchall())


def for_task(db: sqlite3.Connection, task: Task) -> list[Adr]:
    """Those in force in its project, and those that its acceptance would put in force."""
    query = "SELECT id FROM adrs WHERE project = ? AND status = 'in_force'"
    found = [_load(db, adr_id) for (adr_id,) in db.execute(query, [task.project]).fetchall()]
    if not task.is_closed:
        before = _report_seq(db, task.id) if task.status is Status.REPORTED else _NO_LIMIT
        for adr_id in _proposals(db, task.id, task.project, before):
            replaces = tuple(ended for ended, _ in _ended_by(db, adr_id))
            found.append(msgspec.structs.replace(_load(db, adr_id), is_proposed=True, replaces=replaces))
    return sorted(found, key=lambda adr: adr.id)


def _enact_reviewed(db: sqlite3.Connection, accepted: Record) -> None:
    if not _proposals(db, accepted.task_id, accepted.project, _NO_LIMIT):
        return
    reported = _report_seq(db, accepted.task_id)
    for adr_id in _proposals(db, accepted.task_id, accepted.project, reported):
        # The reviewer may not have seen what came into force after the report, so ending that is left to the person.
        if all(since < reported for _, since in _ended_by(db, adr_id)):
            _enact(db, adr_id, accepted.seq)


def _enact(db: sqlite3.Connection, adr_id: int, seq: int) -> None:
    db.executemany("UPDATE adrs SET status = 'replaced' WHERE id = ?", [row[:1] for row in _ended_by(db, adr_id)])
    db.execute(
        """UPDATE adrs SET status = 'replaced' WHERE status = 'proposed' AND id < ?1
           AND (project, title) = (SELECT project, title FROM adrs WHERE id = ?1)""",
        [adr_id],
    )
    db.execute("UPDATE adrs SET status = 'in_force', in_force_seq = ? WHERE id = ?", [seq, adr_id])


def _ended_by(db: sqlite3.Connection, adr_id: int) -> list[tuple[int, int]]:
    """The ADRs in force that have its title or that it supersedes, each with when it came into force."""
    query = """SELECT old.id, old.in_force_seq FROM adrs new JOIN adrs old USING (project)
               WHERE new.id = ? AND old.status = 'in_force'
               AND (old.title = new.title OR old.id IN (SELECT value FROM json_each(new.supersedes))) ORDER BY old.id"""
    return db.execute(query, [adr_id]).fetchall()


def _proposals(db: sqlite3.Connection, task_id: str, project: str | None, before_seq: int) -> list[int]:
    """The latest version of each title."""
    query = """SELECT max(id) FROM adrs INDEXED BY adrs_by_task
               WHERE task_id = ? AND project = ? AND status = 'proposed' AND seq < ? GROUP BY title"""
    return [adr_id for (adr_id,) in db.execute(query, [task_id, project, before_seq])]


def _report_seq(db: sqlite3.Connection, task_id: str) -> int:
    return latest_seq(db, task_id, "type = 'ReportSubmitted'") or 0


def _load(db: sqlite3.Connection, adr_id: int) -> Adr:
    [(payload,)] = db.execute("SELECT payload FROM events JOIN adrs USING (seq) WHERE id = ?", [adr_id])
    event = msgspec.json.decode(payload, type=ArtifactRecorded)
    return Adr(id=adr_id, title=event.title, body=event.body, paths=event.paths)
