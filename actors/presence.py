"""Who is connected right now."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Presence:
    def __init__(self) -> None:
        self._connections: Counter[str] = Counter()

    def __contains__(self, actor_id: str) -> bool:
        return actor_id in self._connections

    @contextmanager
    def connected(self, actor_id: str) -> Iterator[None]:
        self._connections[actor_id] += 1
        try:
            yield
        finally:
            self._connections[actor_id] -= 1
            if not self._connections[actor_id]:
                del self._connections[actor_id]
