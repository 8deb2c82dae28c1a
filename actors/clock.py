"""The wall clock, and noticing that the machine has slept."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import anyio

_JUMP = timedelta(seconds=5)
# A sleep runs on a clock that stops with the machine, so a long one is cut up to look at the wall clock.
_SLEEP_S_MAX = 60


class WallClock:
    """Deadlines are journaled in UTC, while sleeps run on the monotonic clock, which stops with the machine."""

    def __init__(self, read: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._read = read
        self._awake_since = self._seen_at = read()
        self._seen_at_monotonic = anyio.current_time()

    def now(self) -> datetime:
        return self._read()

    def awake_since(self) -> datetime:
        """Say when the daemon started, or the machine last woke from sleep."""
        now, monotonic = self._read(), anyio.current_time()
        if now - self._seen_at - timedelta(seconds=monotonic - self._seen_at_monotonic) > _JUMP:
            self._awake_since = now
        self._seen_at, self._seen_at_monotonic = now, monotonic
        return self._awake_since


class Alarm:
    """For a loop that looks at the state, and then waits for a change or for a time of day."""

    def __init__(self, clock: WallClock) -> None:
        self._clock = clock
        self._rung = anyio.Event()

    def reset(self) -> None:
        """Call this before looking at the state, so that no later change is missed."""
        self._rung = anyio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait_until(self, due: datetime | None) -> None:
        await anyio.lowlevel.checkpoint()
        while not self._rung.is_set():
            delay_s = min((due - self._clock.now()).total_seconds(), _SLEEP_S_MAX) if due else math.inf
            if delay_s <= 0:
                return
            with anyio.move_on_after(delay_s):
                await self._rung.wait()
