"""The journal's format: creating it, migrating it, and refusing one that is not ours to read."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import aiosqlite
from anyio.from_thread import BlockingPortal, start_blocking_portal

from verdictd.daemon import __version__
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.journal.adrs import record_enactments
from verdictd.daemon.journal.projections import rebuild_projections
from verdictd.daemon.journal.rows import transaction

Migration = Callable[[sqlite3.Connection], None]
_APPLICATION_ID = int.from_bytes(b"vrdd")


def _create_events(db: sqlite3.Connection) -> None:
    db.execute(
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY, task_id TEXT NOT NULL, type TEXT NOT NULL, at TEXT NOT NULL,
            actor_id TEXT NOT NULL, actor_kind TEXT NOT NULL, actor_name TEXT NOT NULL, via TEXT NOT NULL,
            project TEXT, title TEXT, request_key TEXT, payload TEXT NOT NULL)"""
    )
    db.execute("CREATE INDEX events_by_task ON events (task_id)")
    db.execute("CREATE INDEX events_by_project ON events (project)")
    db.execute("CREATE INDEX events_by_key ON events (request_key) WHERE request_key IS NOT NULL")
    for change in ("UPDATE", "DELETE"):
        db.execute(
            f"CREATE TRIGGER events_refuse_{change.lower()} BEFORE {change} ON events "
            "BEGIN SELECT RAISE(ABORT, 'events are append-only'); END"
        )
    db.execute("CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")


def _allow_new_events(db: sqlite3.Connection) -> None:
    """No row changes. The new number keeps out older versions, which would ignore a passphrase or a token's limits."""


def _record_adrs_in_force(db: sqlite3.Connection) -> None:
    """Earlier formats worked out anew at each rebuild which ADRs are in force. This appends that as events."""
    rebuild_projections(db)
    record_enactments(db, 0)


MIGRATIONS: Sequence[Migration] = (_create_events, _allow_new_events, _record_adrs_in_force)
"""Step N takes format N to N + 1. Projections need no step: they are rebuilt whenever their definition changes."""

FORMAT_VERSION = len(MIGRATIONS)
FIRST_FORMAT_WITH_ENACTMENTS = 3


def _read_only(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"


@contextmanager
def long_reader(path: Path) -> Iterator[tuple[BlockingPortal, aiosqlite.Connection]]:
    """Opens a connection for work that takes long. aiosqlite needs asyncio, so it is called through the portal."""
    with (
        start_blocking_portal("asyncio") as portal,
        portal.wrap_async_context_manager(aiosqlite.connect(_read_only(path), uri=True)) as db,
    ):
        yield portal, db


def connect_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(_read_only(path), uri=True, isolation_level=None)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the journal for a command that reads it by itself, whether or not a daemon is writing it."""
    if not path.exists():
        raise SetupError(f"There is no journal at {path}. Check VERDICTD_HOME, or start one with `verdictd serve`.")
    try:
        with closing(connect_read_only(path)) as db:
            if format_version(db, path) < FORMAT_VERSION:
                raise SetupError(
                    f"{path} is empty or in an older format. Start the daemon once to bring it up to date."
                )
            yield db
    except sqlite3.Error as error:
        raise stopped_at(path, error) from None


def stopped_at(path: Path, error: sqlite3.Error) -> SetupError:
    return SetupError(f"SQLite stopped at {path}: {error}. If the journal is damaged, restore a backup.")


def connect_writer(path: Path, migrations: Sequence[Migration] = MIGRATIONS) -> sqlite3.Connection:
    """Open the journal in the current format. The caller owns the home."""
    try:
        db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        try:
            version = format_version(db, path, newest=len(migrations))
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync leaves the data in the drive's cache.
            if version < len(migrations):
                _migrate(db, path, version, migrations)
        except BaseException:
            db.close()
            raise
    except sqlite3.Error as error:
        raise SetupError(f"The journal {path} cannot be opened: {error}. If it is damaged, restore a backup.") from None
    return db


def format_version(db: sqlite3.Connection, path: Path, *, newest: int = FORMAT_VERSION) -> int:
    """Read the format's number, which is 0 for an empty file. A file that is not ours to touch is refused."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
    if not is_ours and db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        raise SetupError(f"{path} is not a verdictd journal. Point VERDICTD_DB at one, or at a new file.")
    if version > newest:
        raise SetupError(
            f"{path} has format {version}, and verdictd {__version__} reads up to format {newest}. Upgrade verdictd."
        )
    return version


@contextmanager
def new_copy(destination: Path) -> Iterator[sqlite3.Connection]:
    """Opens a database to copy the journal into. It gets its name only once the copy is whole."""
    unfinished = destination.with_name(".unfinished-copy")
    with closing(sqlite3.connect(unfinished, check_same_thread=False)) as copy:
        yield copy
    unfinished.rename(destination)


def copy_journal(path: Path, destination: Path) -> None:
    with long_reader(path) as (portal, db), new_copy(destination) as copy:
        portal.call(db.backup, copy)


def _migrate(db: sqlite3.Connection, path: Path, version: int, migrations: Sequence[Migration]) -> None:
    if version:
        copy_journal(path, path.with_name(f"{path.name}.format-{version}.{datetime.now(UTC):%Y%m%dT%H%M%S}.bak"))
    with transaction(db):
        for migration in migrations[version:]:
            migration(db)
        db.execute(f"PRAGMA user_version = {len(migrations)}")
