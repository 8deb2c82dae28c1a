"""Checking the journal: SQLite's integrity, the history, and that a replay gives the stored projections."""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.journal.format import reading
from verdictd.daemon.journal.projections import are_current, projections, reset_projections
from verdictd.daemon.journal.rows import select_records
from verdictd.daemon.transfer.checked import BAD_EVENT, CheckedReplay
from verdictd.daemon.transfer.work import missing_work

_RESTORE = "Restore a backup."
_REBUILD = "The events are sound: export them and import them into a new home, and copy `stores` there."


def verify(home: Home) -> list[str]:
    """Check the journal, and give the lines to tell the person. The first fault is raised."""
    with reading(home.journal) as journal:
        [(problem,)] = journal.execute("PRAGMA integrity_check(1)")
        if problem != "ok":
            raise SetupError(f"{home.journal} is damaged: {' '.join(problem.split())}. {_RESTORE}")
        # The replay is as large as the projections, and /tmp may be memory.
        with (
            tempfile.TemporaryDirectory(dir=home.journal.parent, prefix=".verify-") as scratch,
            closing(sqlite3.connect(Path(scratch, "replay.db").absolute().as_uri(), uri=True)) as db,
        ):
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            reset_projections(db)
            db.execute("ATTACH ? AS stored", [f"{home.journal.absolute().as_uri()}?mode=ro"])
            db.execute("BEGIN")  # One view of the journal, whatever the daemon writes meanwhile.
            sound = f"{home.journal} is sound: {_replay(db)} events"
            if not are_current(db):
                return [f"{sound}. Its projections are another version's, and the next start rebuilds them."]
            for table in (table for each in projections() for table in each.TABLES):
                _compare(db, table)
            return [f"{sound}, and their replay equals the projections.", *missing_work(home, db)]


def _replay(db: sqlite3.Connection) -> int:
    replay = CheckedReplay(db)
    try:
        for record in select_records(db, "ORDER BY seq"):
            replay.add(record)
        replay.flush()
    except (*BAD_EVENT, KeyError, msgspec.DecodeError) as error:
        raise SetupError(f"Event {replay.seq + 1} cannot be replayed: {error}. {_RESTORE}") from None
    return replay.seq


def _compare(db: sqlite3.Connection, table: str) -> None:
    layout = db.execute("SELECT name, pk FROM pragma_table_info(?, 'main')", [table]).fetchall()
    columns = [name for name, _ in layout]
    keys = [name for name, position in sorted(layout, key=lambda column: column[1]) if position] or columns
    order = ", ".join(f'"{key}"' for key in keys)
    tables = (db.execute(f"SELECT * FROM {schema}.{table} ORDER BY {order}") for schema in ("stored", "main"))
    for rows in zip_longest(*tables):
        if rows[0] != rows[1]:
            stored, replayed = (dict(zip(columns, row or (), strict=False)) for row in rows)
            raise SetupError(
                f"The table {table} differs from a replay: {_row_difference(stored, replayed, keys)}. {_REBUILD}"
            )


def _row_difference(stored: dict[str, Any], replayed: dict[str, Any], keys: list[str]) -> str:
    def name(row: dict[str, Any]) -> str:
        return "the row " + " ".join(f"{key}={row[key]}" for key in dict.fromkeys([*keys, "id"]) if key in row)

    if not stored or not replayed:
        return f"{name(stored)} follows from no event" if stored else f"{name(replayed)} is missing"
    if any(stored[key] != replayed[key] for key in keys):
        return f"{name(stored)} stands where the events give {name(replayed)}"
    return f"in {name(replayed)}, {_value_difference(stored, replayed)}"


def _value_difference(stored: dict[str, Any], replayed: dict[str, Any]) -> str:
    field = next(field for field in replayed | stored if stored.get(field) != replayed.get(field))
    has: Any = stored.get(field)
    should: Any = replayed.get(field)
    # A task's state is one JSON object, in which the field at fault is worth naming.
    with suppress(TypeError, ValueError, StopIteration):
        return f"{field}.{_value_difference(json.loads(has), json.loads(should))}"
    return f"{field} is {has!r:.200}, and the events give {should!r:.200}"
