"""Actari's events, read from its database and turned into ours."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from verdictd.daemon.host.home import SetupError
from verdictd.protocol import events as ev

_EVENTS: dict[str, tuple[type[ev.Event], str, str]] = {
    # The texts that an event needs, which old journals can lack, and the other fields that carry over.
    "ProjectRegistered": (ev.ProjectRegistered, "name root_path", "cloud_workspace_id"),
    "TaskDrafted": (ev.TaskDrafted, "project title task_text", "intent_task_id"),
    "Delegated": (ev.Delegated, "executor", ""),
    "ReportSubmitted": (ev.ReportSubmitted, "report", "duration_minutes"),
    "Accepted": (ev.Accepted, "outcome", "evidence"),
    "ReworkRequested": (ev.ReworkRequested, "reason", ""),
    "Failed": (ev.Failed, "reason", ""),
    "Dropped": (ev.Dropped, "reason", ""),
    "TaskLinked": (ev.TaskLinked, "to_task_id kind", ""),
    "ArtifactRecorded": (ev.ArtifactRecorded, "project kind title body", ""),
    "IncidentRecorded": (ev.IncidentRecorded, "description lesson", ""),
    "UsageRecorded": (ev.UsageRecorded, "project role source", "usage"),
    "Released": (ev.Released, "project", "items ref summary notes"),
}


class Row(NamedTuple):
    seq: int
    task_id: str
    type: str
    payload: str
    at: str

    @property
    def time(self) -> datetime:
        moment = datetime.fromisoformat(str(self.at))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)

    @property
    def event(self) -> ev.Event:
        """Raises `ValueError` with the cause."""
        if self.type not in _EVENTS:
            raise ValueError("this type of event is unknown")
        event_type, texts, others = _EVENTS[self.type]
        # JavaScript can store half of a surrogate pair, which is no text.
        stored = json.dumps(json.loads(self.payload or "{}"), ensure_ascii=False).encode(errors="replace")
        given = {name: value for name, value in msgspec.json.decode(stored, type=_Object).items() if value is not None}
        implied = {"project": self.task_id.partition("/")[0], "outcome": "accepted", "usage": given}
        payload = implied | {"evidence": given.get("verify_commit")} | given
        fields: _Object = {name: _text(payload.get(name, "")) for name in texts.split()}
        fields |= {name: payload[name] for name in others.split() if name in payload}
        return msgspec.convert(fields, event_type, strict=False)


_Object = dict[str, Any]


def _text(value: object) -> str:
    """Early versions stored arguments unchecked."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@contextmanager
def open_source(path: Path) -> Iterator[tuple[int, Iterator[Row]]]:
    """Say how many events there are, and the events."""
    path = path.resolve()
    # Even a reader would create the write-ahead log. With none there, no Actari has the file open.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
            if "actor_id" in [name for (name,) in db.execute("SELECT name FROM pragma_table_info('events')")]:
                raise SetupError(f"{path} is a verdictd journal. Export it, and import that file without --actari.")
            rows = db.execute(f"SELECT {', '.join(Row._fields)} FROM events ORDER BY seq")
            [(count,)] = db.execute("SELECT count(*) FROM events")
            yield count, map(Row._make, rows)
    except sqlite3.Error as error:
        raise SetupError(f"{path} cannot be read as an Actari journal: {error}.") from None
