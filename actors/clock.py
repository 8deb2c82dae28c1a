"""The wall clock, and noticing that the machine has slept."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import anyio

_JUMP = timedelta(seconds=5)


class WallClock:
    """Deadlines are journaled in UTC, while sleeps run on the monotonic clock, which stops with the machine."""

    def __init__(self, read: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._read = read
        self._awake_since = self._seen_at = read()
        self._seen_at_monotonic = anyio.current_time()

    def now(self) -> datetime:
        return self._read()

    def awake_since(self) -> datetime:
        now, monotonic = self._read(), anyio.current_time()
        if now - self._seen_at - timedelta(seconds=monotonic - self._seen_at_monotonic) > _JUMP:
            self._awake_since = now
        self._seen_at, self._seen_at_monotonic = now, monotonic
        return self._awake_since
