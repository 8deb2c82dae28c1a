"""Word of what was just committed."""

from collections.abc import Callable, Sequence

import anyio
import structlog

from verdictd.protocol.events import Record
from verdictd.protocol.task import Task

Listener = Callable[[Sequence[Record], Sequence[Task]], None]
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
            for topic in {None, *(record.task_id for record in records)}:
                for waiter in self._waiters.get(topic, ()):
                    waiter.set()

    async def wait_for_change(self, task_id: str | None = None) -> None:
        """Wait for the next commit about a task, or for any. Nothing is missed between a read and this call."""
        waiter = anyio.Event()
        waiters = self._waiters.setdefault(task_id, set())
        waiters.add(waiter)
        try:
            await waiter.wait()
        finally:
            waiters.discard(waiter)
            if not waiters:
                del self._waiters[task_id]
