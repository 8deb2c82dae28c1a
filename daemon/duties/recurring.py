"""Keeps recurring tasks coming."""

from functools import partial

from verdictd.actors.scheduler import Scheduler
from verdictd.daemon.journal.projections.recurring import last_instance
from verdictd.daemon.main.wiring import App


async def run(app: App) -> None:
    await Scheduler(app.supervisor, partial(last_instance, app.journal.db)).run()
