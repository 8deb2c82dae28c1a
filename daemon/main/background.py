"""The jobs that run beside the requests."""

from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup

from verdictd.actors.restarts import keep_running


class Background:
    def __init__(self, group: TaskGroup) -> None:
        self._group = group
        self._scopes: dict[str, anyio.CancelScope] = {}

    def start(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        self._scopes[name] = anyio.CancelScope()
        self._group.start_soon(self._run, name, job)

    def restart(self, name: str) -> None:
        self._scopes[name].cancel()

    async def _run(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        while True:
            with self._scopes[name]:
                await keep_running(name, job)
                await anyio.sleep_forever()
            self._scopes[name] = anyio.CancelScope()
