"""Which ADR versions are proposed, in force or replaced, as the events say. The ids are those of `artifacts`."""

import json
import sqlite3
from typing import Any

from msgspec.structs import replace

from verdictd.daemon.journal.rows import insert_records, last_seq, latest_seq, record_at, select_records, to_json
from verdictd.protocol.events import Accepted, AdrEnacted, ArtifactRecorded, PersonAnswered, Record
from verdictd.protocol.identity import DAEMON
from verdictd.protocol.ids import GENERAL
from verdictd.protocol.limits import ROW_ID_MAX
from verdictd.protocol.projects.adrs_in_force import AdrVersion, enactments, ended_by, may_enact, proposals
from verdictd.protocol.review.adr import Adr
from verdictd.protocol.tasks.task import Status, Task

TABLE = [
    """CREATE TABLE adrs (
            id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL,
            task_id TEXT NOT NULL, supersedes TEXT NOT NULL, status TEXT NOT NULL, in_force_seq INTEGER)""",
    "CREATE INDEX adrs_by_status ON adrs (project, status)",
    "CREATE INDEX adrs_by_task ON adrs (task_id, status)",
]
_ADD = "INSERT INTO adrs SELECT id, seq, project, title, ?2, ?3, 'proposed', NULL FROM artifacts WHERE seq = ?1"
_ENACT = "UPDATE adrs SET status = 'in_force', in_force_seq = ? WHERE id = ifnull(?, (SELECT max(id) FROM adrs))"
_HAND_ON = "UPDATE adrs SET task_id = ? WHERE task_id = ? AND +project = ? AND status = 'proposed'"


def follow(db: sqlite3.Connection, record: Record) -> None:
    event = record.event
    if isinstance(event, ArtifactRecorded) and event.kind == "adr":
        db.execute(_ADD, [record.seq, record.task_id, to_json(event.supersedes)])
    elif isinstance(event, AdrEnacted):
        db.executemany("UPDATE adrs SET status = 'replaced' WHERE id = ?", zip(event.replaces))
        db.execute(_ENACT, [event.as_of or record.seq, event.artifact_id])
    elif isinstance(event, PersonAnswered) and event.successor:
        db.execute(_HAND_ON, [event.successor, record.task_id, record.project])


def versions(db: sqlite3.Connection, project: str | None) -> list[AdrVersion]:
    query = """SELECT id, seq, title, task_id, supersedes, in_force_seq FROM adrs
               WHERE project = ? AND status IN ('proposed', 'in_force') ORDER BY id"""
    rows = db.execute(query, [project])
    return [AdrVersion(row[0], row[1], row[2], row[3], tuple(json.loads(row[4])), row[5]) for row in rows]


def enactments_of(db: sqlite3.Connection, record: Record) -> list[AdrEnacted]:
    proposed = "SELECT 1 FROM adrs WHERE task_id = ? AND status = 'proposed'"
    if isinstance(record.event, Accepted) and not db.execute(proposed, [record.task_id]).fetchall():
        return []
    return enactments(record, versions(db, record.project), _report_seq(db, record.task_id))


def record_enactments(db: sqlite3.Connection, after_seq: int) -> None:
    """Append what the rule decides for stored history that never passed through it."""
    clauses = """WHERE seq > ? AND (type = 'AdrConfirmed' OR seq IN (SELECT seq FROM adrs)
                 OR type = 'Accepted' AND task_id IN (SELECT task_id FROM adrs)) ORDER BY seq"""
    for cause in list(filter(may_enact, select_records(db, clauses, [after_seq]))):
        for event in enactments_of(db, cause):
            event = replace(event, as_of=cause.seq)
            record = replace(cause, seq=last_seq(db) + 1, event=event, actor=DAEMON, via="import", key=None)
            insert_records(db, [record])
            follow(db, record)


def for_task(db: sqlite3.Connection, task: Task) -> list[Adr]:
    """List the ADRs in force in a task's project, and those that its acceptance would put in force."""
    known = versions(db, task.project)
    before = _report_seq(db, task.id) if task.status is Status.REPORTED else 0 if task.is_closed else ROW_ID_MAX
    proposed, found = proposals(known, task.id, before), []
    for adr in (each for each in known if each.in_force_seq or each in proposed):
        event, replaces = record_at(db, adr.seq).event, () if adr.in_force_seq else ended_by(adr, known)
        assert adr.id and isinstance(event, ArtifactRecorded)
        state: dict[str, Any] = {"is_proposed": adr in proposed, "replaces": tuple(old.id for old in replaces)}
        found.append(Adr(id=adr.id, title=event.title, body=event.body, paths=event.paths, **state))
    return found


def _report_seq(db: sqlite3.Connection, task_id: str) -> int:
    return (task_id != GENERAL and latest_seq(db, task_id, "type = 'ReportSubmitted'")) or 0
