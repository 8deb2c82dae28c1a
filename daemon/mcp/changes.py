"""Waking connections when the registry changes, and only then: a task's events cost them nothing."""

from collections.abc import Sequence
from functools import cache

import anyio

from verdictd.actors.feed import Feed
from verdictd.protocol.events import Record, RegistryEvent
from verdictd.protocol.task import Task


class _Changes:
    def __init__(self, feed: Feed) -> None:
        self.next = anyio.Event()
        feed.listen(self._follow)

    def _follow(self, records: Sequence[Record], _tasks: Sequence[Task]) -> None:
        if isinstance(records[0].event, RegistryEvent):
            self.next.set()
            self.next = anyio.Event()


_changes_of = cache(_Changes)


async def registry_change(feed: Feed) -> None:
    """Wait for the next one. Nothing is missed between a read and this call."""
    await _changes_of(feed).next.wait()
