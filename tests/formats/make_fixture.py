"""`python -m tests.formats.make_fixture` writes the sample journal of the current format.

It holds each type of event with every field set. Once a format is released, its file is never written again.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from tests.support.given import Given
from tests.support.memory import START, USER
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.format import FORMAT_VERSION
from verdictd.daemon.transfer.checked import appending
from verdictd.protocol import events as ev
from verdictd.protocol.ids import GENERAL
from verdictd.protocol.tasks.history import ImpossibleHistory, check_next
from verdictd.protocol.tasks.task import Status

CURRENT = Path(__file__).with_name(f"format-{FORMAT_VERSION}.db")
STORED_TYPES = [kind for kind in ev.EVENT_TYPES.values() if not kind.__subclasses__()]
_OTHER_TASK = "app/other"
_TEXTS = {
    **dict.fromkeys(("project", "name", "slug"), "app"),
    **dict.fromkeys(("to_task_id", "by_task_id", "on_task_id", "intent_task_id", "successor", "items"), _OTHER_TASK),
    **dict.fromkeys(("root_path", "workdir"), "/srv/app"),
    "recurring_id": "app/app",
    "cron": "0 9 * * 1",
    "time_zone": "UTC",
    "draft_requires_artifact": "{project}",
    "body": "Текст\n\twith 😀",
}
_STATUSES_TRIED = (Status.REPORTED, Status.DELEGATED, Status.DRAFT)
_STATUS_FOR = {
    **dict.fromkeys((ev.LeaseRenewed, ev.LeaseExpired, ev.LeaseReleased, ev.LateReportRefused), Status.DELEGATED),
    **dict.fromkeys((ev.PersonAnswered, ev.TaskContinued), Status.FAILED),
}


def example(kind, name=""):
    match kind:
        case inspect.StructType():
            return kind.cls(**{field.name: example(field.type, field.name) for field in kind.fields})
        case inspect.Metadata():
            return example(kind.type, name)
        case inspect.UnionType():
            return example(next(each for each in kind.types if not isinstance(each, inspect.NoneType)), name)
        case inspect.VarTupleType():
            return (example(kind.item_type, name),)
        case inspect.DictType():
            return {"KEY": example(kind.value_type, name)}
        case inspect.LiteralType():
            return kind.values[-1]
        case inspect.StrType():
            return _TEXTS.get(name, name)
    return {inspect.IntType: 1, inspect.FloatType: 1.5, inspect.BoolType: True, inspect.DateTimeType: START}[type(kind)]


def _story_before(event):
    """What the rules record on the way to a status in which `event` can happen."""
    for status in [_STATUS_FOR[type(event)]] if type(event) in _STATUS_FOR else _STATUSES_TRIED:
        given = Given.in_status(status)
        try:
            check_next(given.task.id, event, lambda _, task=given.task: task, given.registry)
        except ImpossibleHistory:
            continue
        return given.records
    raise LookupError(f"Add {type(event).__name__} to _STATUS_FOR.")


def records():
    def record(event, task_id):
        return ev.Record(task_id=task_id, event=event, at=START, actor=USER.actor, via="cli", project="app", key="key")

    yield record(ev.ProjectRegistered(name="app", root_path="/srv/app"), GENERAL)
    yield from (replace(each, task_id=_OTHER_TASK) for each in Given.in_status(Status.ACCEPTED).records)
    for kind in STORED_TYPES:
        event = example(inspect.type_info(kind))
        msgspec.json.decode(msgspec.json.encode(event), type=kind)  # Fails if a field needs an entry in _TEXTS.
        task_id = f"app/{kind.__name__.lower()}" if isinstance(event, ev.TaskEvent) else GENERAL
        if task_id != GENERAL:
            yield from (replace(each, task_id=task_id) for each in _story_before(event))
        yield record(event, task_id)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        with appending(home) as journal:
            for seq, each in enumerate(records(), 1):
                journal.add(replace(each, seq=seq))
        CURRENT.unlink(missing_ok=True)
        with closing(sqlite3.connect(home.journal)) as db:
            db.execute("VACUUM INTO ?", [str(CURRENT)])
    print(f"Wrote {seq} events to {CURRENT.name}.")
