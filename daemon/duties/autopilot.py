"""Dispatches executors and lands their accepted work."""

from functools import cache

from verdictd.actors.dispatcher import Dispatcher
from verdictd.actors.lander import Lander
from verdictd.daemon.journal.backlog import JournalBacklog
from verdictd.daemon.main.wiring import App
from verdictd.daemon.services.autopilot import LocalWorkshop


@cache
def dispatcher_of(app: App) -> Dispatcher:
    return Dispatcher(app.supervisor, app.group, JournalBacklog(app.journal), LocalWorkshop(app))


async def run(app: App) -> None:
    Lander(app.supervisor, app.group, JournalBacklog(app.journal), LocalWorkshop(app)).start()
    await dispatcher_of(app).run()
