"""The scratch pad of one command: what it may look at, and the events that it has caused so far."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from verdictd.protocol.events import Event, Record, TaskEvent
from verdictd.protocol.identity import Origin
from verdictd.protocol.policy import PolicyInForce
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.apply import apply
from verdictd.protocol.tasks.task import Task


class NeedsOthers(Exception):
    """The command touches more tasks than it was given. Decide it again with these held as well."""

    def __init__(self, task_ids: list[str]) -> None:
        super().__init__(task_ids)
        self.task_ids = task_ids


class Decision:
    """Each event is folded as it is emitted, so one that cannot be applied is never stored."""

    def __init__(
        self, task_id: str, tasks: Mapping[str, Task | None], origin: Origin, now: datetime, registry: Registry
    ) -> None:
        self.task_id = task_id
        self.tasks = dict(tasks)
        self.origin = origin
        self.actor = origin.actor
        self.now = now
        self.registry = registry
        self.records: list[Record] = []

    @property
    def task(self) -> Task:
        return self.other(self.task_id)

    @property
    def policy(self) -> PolicyInForce:
        return self.registry.policy(self.task.project)

    def include(self, task_ids: Iterable[str]) -> None:
        if missing := [task_id for task_id in task_ids if task_id not in self.tasks]:
            raise NeedsOthers(missing)

    def other(self, task_id: str) -> Task:
        self.include([task_id])
        if task := self.tasks[task_id]:
            return task
        raise no_such_task(task_id)

    def emit(self, event: Event, *, on: str | None = None) -> None:
        task_id = on or self.task_id
        self.include([task_id])
        record = Record.of(event, self.origin, self.now, task_id)
        if isinstance(event, TaskEvent):
            self.tasks[task_id] = apply(self.tasks[task_id], record)
        task = self.other(task_id)
        record.project, record.title = task.project, task.title
        self.records.append(record)


def require_text(field: str, text: str) -> str:
    if not text.strip():
        raise Refused("invalid_argument", f"`{field}` is blank. Say it in a sentence.")
    return text
