"""A journal that was deleted since the last write is still open here, so it is rescued before the daemon ends."""

from contextlib import suppress

import anyio

from verdictd.daemon.main.wiring import App


async def run(app: App) -> None:
    try:
        await anyio.sleep_forever()
    finally:
        with anyio.CancelScope(shield=True), suppress(OSError):
            await app.journal.last_look()
