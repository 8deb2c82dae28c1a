"""The one write path: decide, commit, remember, tell."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from itertools import count
from typing import Protocol

import anyio
from msgspec import Struct
from msgspec.structs import replace

from verdictd.actors.clock import WallClock
from verdictd.actors.feed import Feed
from verdictd.actors.ports import EventStore
from verdictd.protocol.commands import Command
from verdictd.protocol.decide import decide
from verdictd.protocol.events import Event, Record, RegistryEvent, TaskEvent
from verdictd.protocol.identity import Origin
from verdictd.protocol.ids import GENERAL, successor_id
from verdictd.protocol.projects.adrs_in_force import may_enact
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.tasks.apply import replay
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.task import Task


class Outcome(Struct, frozen=True):
    """What a write committed, and its task as that left it."""

    records: Sequence[Record]
    task: Task | None = None


class Holder(Protocol):
    """Whoever keeps a task's state in memory."""

    task: Task | None


class Ledger:
    def __init__(self, store: EventStore, clock: WallClock) -> None:
        self.store = store
        self.clock = clock
        self.feed = Feed()
        self.registry = Registry()
        for record in store.registry_records():
            self.registry.apply(record)
        self._registry_turn, self._adr_turn = anyio.Lock(), anyio.Lock()
        self._in_flight: dict[str, list[anyio.Event]] = {}
        """For each key, the resends that wait for its first request."""

    async def execute(self, task_id: str, holders: Mapping[str, Holder], command: Command, origin: Origin) -> Outcome:
        """Carry out a command. The caller has the turn of every actor in `holders`."""
        before = {each: holder.task for each, holder in holders.items()}
        decision = Decision(task_id, before, origin, self.clock.now(), self.registry)
        decide(decision, command)
        if decision.records:
            changed = [task for each, task in decision.tasks.items() if task and task is not before[each]]
            await self._append(decision.records, changed)
            for task in changed:
                holders[task.id].task = task
            self.feed.publish(decision.records, changed)
        return Outcome(decision.records, decision.tasks[task_id])

    async def record(self, event: Event, origin: Origin, *, project: str | None, task_id: str | None = None) -> Outcome:
        """Store an event that changes no task's state, such as an artifact."""
        assert not isinstance(event, TaskEvent), "only a task's actor changes a task"
        task = self.store.task(task_id) if task_id else None
        record = Record.of(event, origin, self.clock.now(), task_id or GENERAL)
        record.project, record.title = project, task.title if task else None
        await self._append(records := [record], [])
        if isinstance(event, RegistryEvent):
            self.registry.apply(record)
        self.feed.publish(records, [])
        return Outcome(records, task)

    async def _append(self, records: list[Record], tasks: Sequence[Task]) -> None:
        """Commit the records with the ADRs that they put in force. Such commits take turns, as one can end another."""
        cause = next(filter(may_enact, records), None)
        if cause is None or not self.store.enactments(cause):
            return await self.store.append(records, tasks)
        async with self._adr_turn:
            records += [replace(cause, event=event) for event in self.store.enactments(cause)]
            return await self.store.append(records, tasks)

    def free_successor_id(self, task_id: str) -> str:
        return next(each for number in count(2) if self.store.task(each := successor_id(task_id, number)) is None)

    @asynccontextmanager
    async def registry_turn(self) -> AsyncIterator[Registry]:
        """Hold the registry still, to decide an event from it and `record` that."""
        async with self._registry_turn:
            yield self.registry

    async def once(self, key: str | None, write: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Run `write`, unless a request with this key has taken effect: then give that one's outcome."""
        if key is None:
            return await write()
        while key in self._in_flight:
            self._in_flight[key].append(done := anyio.Event())
            await done.wait()
        if records := self.store.records_with_key(key):
            history = self.store.history(records[0].task_id) if isinstance(records[0].event, TaskEvent) else []
            return Outcome(records, replay(record for record in history if record.seq <= records[-1].seq))
        self._in_flight[key] = []
        try:
            return await write()
        finally:
            for waiting in self._in_flight.pop(key):
                waiting.set()
