"""One JSON line per transition, refusal and review step. Facts only: never a token, a lease id or a report."""

import atexit
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import NoReturn

import msgspec
import structlog
from structlog.typing import EventDict

from verdictd.protocol import events as ev
from verdictd.protocol.tasks.task import Status, Task
from verdictd.protocol.tasks.transitions import STATUS_EVENTS

LOG_BYTES_MAX = 10 * 1024 * 1024
_OLD_LOGS_KEPT = 3
_STDERR_BACKLOG_MAX, _STDERR_DELAY_S, _CLOSE_S_MAX = 10_000, 0.05, 0.5
_encode_lines = msgspec.json.Encoder(enc_hook=repr).encode_lines
log = structlog.get_logger()


class _LogFile(RotatingFileHandler):
    """Rotation renames the file and starts a new one of the same name, which is what `tail -F` follows."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, backupCount=_OLD_LOGS_KEPT, encoding="utf-8")
        self._size = path.stat().st_size
        self._turn = threading.Lock()

    def append(self, lines: bytes) -> None:
        """One system call, where `emit` takes six. Lines that the disk has no room for are dropped whole."""
        with self._turn, suppress(OSError):
            if self._size + len(lines) > LOG_BYTES_MAX:
                self._size = 0
                self.doRollover()
            self.stream = self.stream or open(self.baseFilename, "a", encoding="utf-8")  # noqa: SIM115
            file = self.stream.fileno()
            if (written := os.write(file, lines)) == len(lines):
                self._size += written
            else:
                os.ftruncate(file, os.fstat(file).st_size - written)


class Logs:
    """Writes each entry to the file and to standard error."""

    def __init__(self, path: Path) -> None:
        self._file = _LogFile(path)
        # With repr, control characters in a name never reach the terminal.
        self._console = structlog.dev.ConsoleRenderer(repr_native_str=True) if sys.stderr.isatty() else None
        self._for_stderr: deque[bytes] = deque(maxlen=_STDERR_BACKLOG_MAX)
        self._has_lines, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._feed_stderr, daemon=True)
        self._thread.start()

    def __call__(self, logger: object, method: str, entry: EventDict) -> NoReturn:
        """Write an entry, as structlog's last processor."""
        self._write([entry])
        raise structlog.DropEvent

    def follow(self, records: Sequence[ev.Record], tasks: Sequence[Task]) -> None:
        """Log a commit. Its lines skip the processors, which would slow writes."""
        statuses, now = {task.id: task.status for task in tasks}, datetime.now(UTC)
        self._write([_entry(record, statuses.get(record.task_id), now) for record in records])

    def _feed_stderr(self) -> None:
        """Runs on a thread of its own, since nobody may be reading. The oldest lines are then dropped."""
        while self._has_lines.wait() and (self._for_stderr or not self._closing.is_set()):
            self._has_lines.clear()
            lines = [self._for_stderr.popleft() for _ in range(len(self._for_stderr))]
            with suppress(OSError):
                os.write(2, b"".join(lines))
            # Waking the reader for each line would slow writes by a tenth.
            if self._closing.wait(_STDERR_DELAY_S):
                self._has_lines.set()

    def close(self) -> None:
        self._closing.set()
        self._has_lines.set()
        self._thread.join(_CLOSE_S_MAX)

    def _write(self, entries: list[EventDict]) -> None:
        lines = _encode_lines(entries)
        self._file.append(lines)
        if self._console:
            plain = msgspec.to_builtins(entries, enc_hook=repr)
            self._for_stderr.extend(f"{self._console(None, '', entry)}\n".encode() for entry in plain)
        else:
            self._for_stderr.append(lines)
        if not self._has_lines.is_set():
            self._has_lines.set()


def _entry(record: ev.Record, status: Status | None, now: datetime) -> EventDict:
    event = record.event
    entry: EventDict = {
        "task_id": record.task_id,
        "type": record.type,
        "seq": record.seq,
        "actor_kind": record.actor.kind,
        "actor_name": record.actor.name,
        "via": record.via,
        "event": "transition" if type(event) in STATUS_EVENTS else "recorded",
        "level": "info",
        "timestamp": now,
    }
    if status:
        entry["status"] = status
    if isinstance(event, ev.VerdictRecorded):
        entry.update({name: value for name in ("verdict", "reviewer", "held_for") if (value := getattr(event, name))})
    elif isinstance(event, ev.PersonNeeded):
        entry["needs_user"] = event.reason
    return entry


class _LibraryLogs(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Only the template: its arguments can quote a request.
        error = type(record.exc_info[1]).__name__ if record.exc_info else None
        log.warning("library_warning", logger=record.name, message=str(record.msg), error=error)


def configure_logs(path: Path) -> Logs:
    logs = Logs(path)
    atexit.register(logs.close)
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            logs,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryLogs()], level=logging.WARNING)
    return logs
