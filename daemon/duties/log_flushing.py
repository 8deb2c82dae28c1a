"""Passes the log lines of commits on to standard error, several at a time."""

import anyio

from verdictd.daemon.main.wiring import App

_DELAY_S = 0.05


async def run(app: App) -> None:
    while True:
        app.logs.flush()
        await app.feed.wait_for_change()
        await anyio.sleep(_DELAY_S)
