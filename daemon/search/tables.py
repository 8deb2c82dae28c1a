"""The index on disk, and bringing it level with the journal."""

import sqlite3
from pathlib import Path

from verdictd.daemon.journal.rows import select_records, to_time
from verdictd.daemon.search.pieces import CORPORA, INDEXED_TYPES, piece_of
from verdictd.daemon.search.words import terms

_REVISION = 1
"""Raise it when the same events should give another index."""
_BATCH_EVENTS_MAX = 2000
_BATCH_CHARS_MAX = 2_000_000

_SCHEMA = (
    """CREATE TABLE pieces (
        seq INTEGER PRIMARY KEY, owner TEXT NOT NULL, field TEXT NOT NULL, task_id TEXT NOT NULL, project TEXT,
        day TEXT NOT NULL)""",
    "CREATE INDEX pieces_by_task ON pieces (task_id, field)",
    "CREATE INDEX pieces_by_project ON pieces (project)",
    # The terms are ready-made, so the tokenizer only has to split at spaces.
    *(
        f"CREATE VIRTUAL TABLE {corpus}_terms USING fts5 (title, body, content='', tokenize=ascii)"
        for corpus in CORPORA
    ),
    "CREATE TABLE progress (seq INTEGER NOT NULL, mark TEXT)",
    "INSERT INTO progress VALUES (0, NULL)",
    f"PRAGMA user_version = {_REVISION}",
)
_MARK = "SELECT at || type || task_id FROM events WHERE events.seq = {}"
_UNINDEXED = f"WHERE seq > ? AND seq <= ? AND type IN {INDEXED_TYPES} ORDER BY seq"


def connect_index(path: Path, journal: Path) -> sqlite3.Connection:
    """Open the index with the journal in reach. An index made from another journal starts afresh."""
    db = sqlite3.connect(path.absolute().as_uri(), uri=True, check_same_thread=False)
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")  # A power cut may lose the last batches, which are indexed again.
        db.execute("PRAGMA cache_size = -16000")
        db.execute("ATTACH ? AS journal", [f"{journal.absolute().as_uri()}?mode=ro"])
        if not db.execute("SELECT 1 FROM main.sqlite_master").fetchall():
            db.executescript(f"BEGIN; {'; '.join(_SCHEMA)}; COMMIT")
        if db.execute("PRAGMA user_version").fetchall() == [(_REVISION,)] and (
            db.execute(f"SELECT 1 FROM progress WHERE mark IS ({_MARK.format('progress.seq')})").fetchall()
        ):
            return db
    except BaseException:
        db.close()
        raise
    db.close()
    remove_index(path)
    return connect_index(path, journal)


def remove_index(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def index_batch(db: sqlite3.Connection, goal: int) -> int:
    """Index some more of the events up to `goal`, and give the `seq` that the index has reached."""
    done: int = db.execute("SELECT seq FROM progress").fetchall()[0][0]
    if done >= goal:
        return done
    reached, chars = min(goal, done + _BATCH_EVENTS_MAX), 0
    with db:
        for record in select_records(db, _UNINDEXED, [done, reached]):
            if (piece := piece_of(db, record)) is None:
                continue
            if piece.field == "task":
                # Terms without a row in `pieces` match nothing.
                db.execute("DELETE FROM pieces WHERE task_id = ? AND field = 'task'", [record.task_id])
            about = [record.seq, piece.owner, piece.field, record.task_id, record.project, to_time(record.at)[:10]]
            db.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", about)
            row = [record.seq, terms(piece.title), terms(piece.body)]
            db.execute(f"INSERT INTO {piece.corpus}_terms (rowid, title, body) VALUES (?, ?, ?)", row)
            if (chars := chars + len(piece.body)) > _BATCH_CHARS_MAX:
                reached = record.seq
                break
        db.execute(f"UPDATE progress SET seq = ?1, mark = ({_MARK.format('?1')})", [reached])
    return reached
