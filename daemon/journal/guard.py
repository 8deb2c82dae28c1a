"""Noticing what is done to the journal's files behind the daemon's back.

SQLite would go on committing to a file that has lost its name, and to a log whose database was overwritten.
"""

import os
import shlex
import sqlite3
import stat
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import structlog

from verdictd.daemon.journal.format import new_copy
from verdictd.daemon.journal.rows import last_seq
from verdictd.daemon.journal.writer import Writer
from verdictd.protocol.refusals import Refused

WAL_BYTES_MAX = 16 * 1024 * 1024
"""Writers wait for each checkpoint, and a longer log has fewer. It copies a page once, however often that changed."""
log = structlog.get_logger()


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    is_writable: bool


def _stamp(path: str) -> _Stamp:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return _Stamp(-1, 0, 0, True)
    return _Stamp(found.st_ino, found.st_size, found.st_mtime_ns, bool(found.st_mode & stat.S_IWUSR))


class FileGuard:
    """One commit at a time uses it. Checkpoints are made here, so any other change to the main file is foreign."""

    def __init__(self, path: Path, writer: Writer, seq: int) -> None:
        self._path, self._writer = path, writer
        self.seq = seq
        """Of the last event that was committed."""
        self._main, self._wal, self._shm = (f"{path.resolve()}{suffix}" for suffix in ("", "-wal", "-shm"))
        self._seen = {file: _stamp(file) for file in (self._main, self._wal, self._shm)}
        self._is_suspect = False
        self._was_read_only = False
        self.stopped_for: str | None = None
        """Why this daemon writes no more, and how to restore the journal."""

    async def write(self, statements: Callable[[sqlite3.Connection], None]) -> None:
        """Run `statements` as one transaction, if the journal is fit for it."""
        now = await self.inspect()
        if self.stopped_for:
            raise Refused("storage", f"Nothing was written. Tell the person: {self.stopped_for}")
        if locked := [file for file, stamp in now.items() if not stamp.is_writable]:
            self._was_read_only = True
            raise Refused(
                "storage",
                f"Nothing was written: the journal is read-only. Have the person run `chmod u+w {shlex.join(locked)}`, "
                "then call again.",
            )
        if self._was_read_only:
            await self._writer.reconnect()
            self._was_read_only = False
        if now[self._wal].size > WAL_BYTES_MAX:
            await self._writer.run(lambda db: _checkpoint(db, "PASSIVE"))
            self._note_change(self._main)
        try:
            await self._writer.transact(statements)
        finally:
            self._note_change(self._wal)

    def _note_change(self, file: str) -> None:
        self._seen[file] = _stamp(file)._replace(inode=self._seen[file].inode)

    def refusal_for(self, error: Exception) -> Refused:
        """Explain a read or a write that SQLite or the system failed."""
        exact_code = getattr(error, "sqlite_errorcode", 0)
        code = exact_code & 0xFF
        if exact_code == sqlite3.SQLITE_IOERR_SHORT_READ or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            self._is_suspect = True
            return Refused("storage", f"Nothing was written. Tell the person: {self._damaged(str(error))}")
        self._was_read_only |= code == sqlite3.SQLITE_READONLY
        return Refused(
            "storage", f"Nothing was written: {error}. Have the person check the disk of {self._path}, then call again."
        )

    async def inspect(self) -> dict[str, _Stamp]:
        """Look for foreign changes. That takes only three `stat` calls, unless they show one."""
        now = {file: _stamp(file) for file in self._seen}
        self._seen[self._shm] = now[self._shm]._replace(inode=self._seen[self._shm].inode)  # Readers write to it.
        if self.stopped_for or (now == self._seen and not self._is_suspect):
            return now
        if moved := [file for file, stamp in now.items() if stamp.inode != self._seen[file].inode]:
            self.stopped_for = f"{moved[0]} was deleted or replaced under the daemon. {await self._rescue()}"
        # A change can be harmless, such as a backup tool's checkpoint.
        elif damage := await self._writer.run(self._damage):
            self.stopped_for = self._damaged(damage)
        else:
            self._seen, self._is_suspect = dict(now), False
        if self.stopped_for:
            log.error("writing_stopped", reason=self.stopped_for)
        return now

    def _damage(self, db: sqlite3.Connection) -> str | None:
        try:
            db.execute("PRAGMA shrink_memory")  # What is cached says nothing about the file.
            [(problem,)] = db.execute("PRAGMA quick_check(1)")
            if problem != "ok":
                return " ".join(problem.split())
            [(count,)] = db.execute("SELECT count(*) FROM events")
            return None if count == last_seq(db) >= self.seq else f"it holds {count} of its {self.seq} events"
        except sqlite3.DatabaseError as error:
            return str(error)

    async def _rescue(self) -> str:
        """The open descriptors are the last way to these events."""
        copy = self._path.with_name(f"rescued-{datetime.now(UTC):%Y%m%dT%H%M%S}-{self._path.name}")

        def save(db: sqlite3.Connection) -> None:
            try:
                with new_copy(copy) as target:
                    db.backup(target)
            finally:
                # Left full, the log would be played into whichever journal has this name at the next start.
                _checkpoint(db, "TRUNCATE")

        try:
            await self._writer.run(save)
        except sqlite3.Error as error:
            return f"No copy of it could be saved: {error}. {self._how_to_restore('the journal of a backup')}"
        return f"Its {self.seq} events are saved. {self._how_to_restore(str(copy))}"

    def _damaged(self, how: str) -> str:
        return f"{self._path} is damaged or was overwritten: {how}. {self._how_to_restore('the journal of a backup')}"

    def _how_to_restore(self, source: str) -> str:
        return (
            f"To restore it, stop the daemon, move {self._path} and its -wal and -shm files away, "
            f"copy {source} there, and run `verdictd verify` before you start the daemon."
        )


def _checkpoint(db: sqlite3.Connection, mode: str) -> None:
    with suppress(sqlite3.OperationalError):  # On a full disk, the log keeps what it has.
        db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
