"""The restart boundary for what runs in the background."""

from collections.abc import Awaitable, Callable

import anyio
import structlog

_DELAY_S_MAX = 60
log = structlog.get_logger()


async def keep_running(name: str, job: Callable[[], Awaitable[None]]) -> None:
    """Start a job again whenever it fails, so that one job's fault ends neither it nor the daemon."""
    delay_s = 1.0
    while True:
        began = anyio.current_time()
        try:
            return await job()
        except Exception:
            delay_s = 1 if anyio.current_time() - began > _DELAY_S_MAX else min(2 * delay_s, _DELAY_S_MAX)
            log.exception("job_crashed", job=name, restart_in_s=delay_s)
        await anyio.sleep(delay_s)
