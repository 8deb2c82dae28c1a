"""One JSON line per transition, refusal and review step. Facts only: never a token, a lease id or a report."""

import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import msgspec
import structlog
from structlog.typing import EventDict

from verdictd.protocol import events as ev
from verdictd.protocol.task import Task
from verdictd.protocol.transitions import STATUS_EVENTS

LOG_BYTES_MAX = 10 * 1024 * 1024
_OLD_LOGS_KEPT = 3
_encode = msgspec.json.Encoder(enc_hook=repr).encode
log = structlog.get_logger()


class _LogFile(RotatingFileHandler):
    """Rotation renames the file and starts a new one of the same name, which is what `tail -F` follows."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, backupCount=_OLD_LOGS_KEPT, encoding="utf-8")
        self._size = path.stat().st_size
        self._turn = threading.Lock()

    def append(self, line: bytes) -> None:
        """One system call, where `emit` takes six. A line that the disk has no room for is dropped whole."""
        with self._turn, suppress(OSError):
            if self._size + len(line) > LOG_BYTES_MAX:
                self._size = 0
                self.doRollover()
            self.stream = self.stream or self._open()
            file = self.stream.fileno()
            if (written := os.write(file, line)) == len(line):
                self._size += written
            else:
                os.ftruncate(file, os.fstat(file).st_size - written)


class _Outputs:
    """The last processor: it writes each entry to the file and to stderr."""

    def __init__(self, path: Path) -> None:
        self._file = _LogFile(path)
        # With repr, control characters in a name never reach the terminal.
        self._console = structlog.dev.ConsoleRenderer(repr_native_str=True) if sys.stderr.isatty() else None

    def __call__(self, logger: Any, method: str, entry: EventDict) -> str:
        line = _encode(entry) + b"\n"
        self._file.append(line)
        with suppress(OSError):
            sys.stderr.write(f"{self._console(logger, method, entry)}\n" if self._console else line.decode())
        raise structlog.DropEvent


class _LibraryLogs(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Only the template: its arguments can quote a request.
        error = type(record.exc_info[1]).__name__ if record.exc_info else None
        log.warning("library_warning", logger=record.name, message=str(record.msg), error=error)


def configure_logs(path: Path) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            _Outputs(path),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryLogs()], level=logging.WARNING)


def log_commit(records: Sequence[ev.Record], tasks: Sequence[Task]) -> None:
    statuses = {task.id: task.status for task in tasks}
    for record in records:
        event = record.event
        facts = {name: value for name in ("verdict", "reviewer", "held_for") if (value := getattr(event, name, None))}
        if isinstance(event, ev.PersonNeeded):
            facts["needs_user"] = event.reason
        if record.task_id in statuses:
            facts["status"] = statuses[record.task_id]
        log.info(
            "transition" if type(event) in STATUS_EVENTS else "recorded",
            task_id=record.task_id,
            type=record.type,
            seq=record.seq,
            actor_kind=record.actor.kind,
            actor_name=record.actor.name,
            via=record.via,
            **facts,
        )
