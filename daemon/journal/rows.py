"""Records and tasks as rows, and back."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import msgspec

from verdictd.protocol.events import EVENT_TYPES, Record
from verdictd.protocol.identity import Actor
from verdictd.protocol.tasks.task import Task

EVENT_COLUMNS = "seq, task_id, type, at, actor_id, actor_kind, actor_name, via, project, title, request_key, payload"
SETS_TASK_TEXT = "(type = 'TaskDrafted' OR type = 'TaskAmended' AND json_type(payload, '$.task_text') = 'text')"

Projects = str | tuple[str, ...] | None
"""What a query covers: one project, several, or with None all of them."""

Scan = Callable[[str, Mapping[str, object]], Awaitable[list[Any]]]
"""Runs a query whose time grows with the journal, off the event loop."""

_encode = msgspec.json.Encoder().encode
decode_task = msgspec.json.Decoder(Task).decode


def to_json(value: object) -> str:
    return _encode(value).decode()


def to_time(moment: datetime) -> str:
    """Spell a time at a fixed width, so that times sort as text."""
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def matching(equal: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """Make a condition and its parameters: each column has its value, or one of a tuple's. None means any."""
    conditions: list[str] = []
    parameters: dict[str, object] = {}
    for column, wanted in equal.items():
        if wanted is not None:
            choices = wanted if isinstance(wanted, tuple) else (wanted,)
            named = {f"{column}_{number}": choice for number, choice in enumerate(choices)}
            conditions.append(f"{column} IN ({', '.join(f':{name}' for name in named)})")
            parameters |= named
    return " AND ".join(conditions) or "true", parameters


def insert_records(db: sqlite3.Connection, records: Sequence[Record]) -> None:
    db.executemany(f"INSERT INTO events ({EVENT_COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", map(_to_row, records))


def select_records(
    db: sqlite3.Connection, clauses: str, parameters: Sequence[object] | Mapping[str, object] = ()
) -> Iterator[Record]:
    """Stream the events that `clauses` (WHERE, ORDER BY, LIMIT) pick."""
    return map(_from_row, db.execute(f"SELECT {EVENT_COLUMNS} FROM events {clauses}", parameters))


def record_at(db: sqlite3.Connection, seq: int) -> Record:
    [record] = select_records(db, "WHERE seq = ?", [seq])
    return record


def latest_seq(db: sqlite3.Connection, task_id: str, condition: str, parameters: Sequence[object] = ()) -> int | None:
    query = f"SELECT seq FROM events WHERE task_id = ? AND {condition} ORDER BY seq DESC LIMIT 1"
    rows = db.execute(query, [task_id, *parameters]).fetchall()
    return rows[0][0] if rows else None


def last_seq(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT ifnull(max(seq), 0) FROM events").fetchall()[0][0])


def _to_row(record: Record) -> tuple[object, ...]:
    actor = record.actor
    when_and_who = (to_time(record.at), actor.id, actor.kind, actor.name, record.via)
    about = (record.project, record.title, record.key)
    return (record.seq, record.task_id, record.type, *when_and_who, *about, to_json(record.event))


def _from_row(row: Any) -> Record:
    seq, task_id, event_type, at, actor_id, actor_kind, actor_name, via, project, title, key, payload = row
    event, actor = msgspec.json.decode(payload, type=EVENT_TYPES[event_type]), Actor(actor_id, actor_kind, actor_name)
    return Record(task_id, event, datetime.fromisoformat(at), actor, via, project, title, key, seq)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")
