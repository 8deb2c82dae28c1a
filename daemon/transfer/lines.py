"""The export format: one event a line, with all that the journal stores of it."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.journal.format import FORMAT_VERSION
from verdictd.daemon.journal.rows import to_json
from verdictd.protocol.events import EVENT_TYPES, Record
from verdictd.protocol.identity import Actor, Origin, Via

_STORED_TYPES = {name: kind for name, kind in EVENT_TYPES.items() if not kind.__subclasses__()}


class _Line(Struct, forbid_unknown_fields=True):
    seq: int
    type: str
    at: Annotated[datetime, Meta(tz=True)]
    task_id: str
    project: str | None
    title: str | None
    actor: Actor
    via: Via
    key: str | None
    format: int
    payload: Raw


_decode = msgspec.json.Decoder(_Line).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def to_line(row: Any) -> bytes:
    """Encode a row of `EVENT_COLUMNS`. Its payload is passed on unread."""
    seq, task_id, event_type, at, actor_id, actor_kind, actor_name, via, project, title, key, payload = row
    actor = Actor(actor_id, actor_kind, actor_name)
    line = _Line(seq, event_type, at, task_id, project, title, actor, via, key, FORMAT_VERSION, Raw(payload))
    # This also escapes U+2028 and the like, at which some readers would end the line.
    return f"{visible(to_json(line))}\n".encode()


def from_line(text: str) -> tuple[Record, int]:
    """Gives the record and its format, or raises `ValueError` with the cause."""
    line = _decode(text)
    if line.format > FORMAT_VERSION:
        raise ValueError(f"it has format {line.format}, and this verdictd reads up to {FORMAT_VERSION}: upgrade it")
    event_type = _STORED_TYPES.get(line.type)
    if event_type is None:
        raise ValueError(f"there is no event type {line.type[:60]!r}")
    try:
        event = msgspec.json.decode(line.payload, type=event_type)
    except msgspec.ValidationError as error:
        raise ValueError(f"in the payload of {line.type}: {error}") from None
    if unknown := _decode_fields(line.payload).keys() - event_type.__struct_fields__:
        raise ValueError(f"{line.type} has no field {min(unknown)[:60]!r}, which would be lost")
    record = Record.of(event, Origin(line.actor, line.via, line.key), line.at.astimezone(UTC), line.task_id)
    record.seq, record.project, record.title = line.seq, line.project, line.title
    return record, line.format
