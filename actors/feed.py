"""Word of what was just committed."""

from collections.abc import Callable, Sequence

import anyio
import structlog

from verdictd.protocol.events import Record, RegistryEvent
from verdictd.protocol.tasks.task import Task

Listener = Callable[[Sequence[Record], Sequence[Task]], None]
REGISTRY = "the registry"
"""A topic that no task's id can be. A connection waits for it, so that tasks' events cost it nothing."""
log = structlog.get_logger()


class Feed:
    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self._waiters: dict[str | None, set[anyio.Event]] = {}

    def listen(self, listener: Listener) -> None:
        """Call `listener` after every commit, with its records and the tasks as they are now. It must not block."""
        self._listeners.append(listener)

    def publish(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        for listener in self._listeners:
            try:
                listener(records, tasks)
            except Exception:
                # The write is on disk, so its caller must hear of success whatever a listener does.
                log.exception("listener_failed", task_id=records[0].task_id)
        if self._waiters:
            topics = [None, *(record.task_id for record in records)]
            if any(isinstance(record.event, RegistryEvent) for record in records):
                topics.append(REGISTRY)
            for topic in topics:
                for waiter in self._waiters.get(topic, ()):
                    waiter.set()

    async def wait_for_change(self, topic: str | None = None) -> None:
        """Wait for the next commit about a task or `REGISTRY`, or any. Nothing is missed since the last read."""
        waiter = anyio.Event()
        waiters = self._waiters.setdefault(topic, set())
        waiters.add(waiter)
        try:
            await waiter.wait()
        finally:
            waiters.discard(waiter)
            if not waiters:
                del self._waiters[topic]
