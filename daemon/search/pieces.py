"""What is indexed. A piece is the text of one event, so the index only grows and each text is analysed once."""

import sqlite3
from typing import Literal, NamedTuple

from verdictd.daemon.journal.rows import SETS_TASK_TEXT, latest_seq, record_at
from verdictd.protocol import events as ev
from verdictd.protocol.tasks.notes import is_reserved_title

Corpus = Literal["tasks", "artifacts", "incidents"]
CORPORA: tuple[Corpus, ...] = ("tasks", "artifacts", "incidents")

INDEXED_TYPES = (
    *("TaskDrafted", "TaskAmended", "ReportSubmitted", "ReworkRequested", "Failed", "Dropped", "VerdictRecorded"),
    *("ArtifactRecorded", "IncidentRecorded"),
)


class Piece(NamedTuple):
    corpus: Corpus
    owner: str
    """Pieces of one owner make one hit."""
    field: str
    body: str
    title: str = ""


def piece_of(db: sqlite3.Connection, record: ev.Record) -> Piece | None:
    match event := record.event:
        case ev.TaskDrafted():
            return Piece("tasks", record.task_id, "task", event.task_text, event.title)
        case ev.TaskAmended() if event.title is not None or event.task_text is not None:
            return Piece("tasks", record.task_id, "task", _task_text(db, record), record.title or "")
        case ev.ReportSubmitted():
            return Piece("tasks", record.task_id, "report", f"{event.report}\n{event.dispute or ''}".strip())
        case ev.ReworkRequested() | ev.Failed() | ev.Dropped():
            return Piece("tasks", record.task_id, "reason", event.reason)
        case ev.VerdictRecorded() if event.findings:
            return Piece("tasks", record.task_id, "findings", "\n".join(event.findings))
        # An `acceptance:` note only repeats its verdict.
        case ev.ArtifactRecorded() if not is_reserved_title(event.title):
            return Piece("artifacts", f"{event.project} {event.title}", "body", event.body, event.title)
        case ev.IncidentRecorded():
            return Piece("incidents", str(record.seq), "body", f"{event.description}\n{event.lesson}")
    return None


def _task_text(db: sqlite3.Connection, record: ev.Record) -> str:
    seq = latest_seq(db, record.task_id, f"seq <= ? AND {SETS_TASK_TEXT}", [record.seq])
    assert seq
    written = record_at(db, seq)
    assert isinstance(written.event, ev.TaskDrafted | ev.TaskAmended)
    return written.event.task_text or ""
