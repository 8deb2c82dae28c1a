"""Making the daemon's parts, and handing each the ones that it needs."""

from collections.abc import Callable
from functools import partial

from anyio.abc import TaskGroup

from verdictd.actors.clock import WallClock
from verdictd.actors.dispatcher import Dispatcher
from verdictd.actors.lander import Lander
from verdictd.actors.ledger import Ledger
from verdictd.actors.reviews import Reviews
from verdictd.actors.scheduler import Scheduler
from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.board.listeners import Listeners
from verdictd.daemon.board.sessions import Sessions
from verdictd.daemon.engine.engine import Engine
from verdictd.daemon.host.config import Config, Settings, load_config
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.projections.dispatch import JournalBacklog
from verdictd.daemon.journal.projections.recurring import last_instance
from verdictd.daemon.main.background import Background
from verdictd.daemon.main.logs import Logs
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.mcp.tools.signing_in import BoardLinks
from verdictd.daemon.notices.sender import send_notices
from verdictd.daemon.search.index import Index
from verdictd.daemon.services.autopilot import Autopilot
from verdictd.daemon.services.callers import Authenticator
from verdictd.daemon.services.jobs import Jobs
from verdictd.daemon.services.keys import KnownKeys
from verdictd.daemon.services.pruning import keep_pruning
from verdictd.daemon.services.taking import Taking, end_leases


def start_parts(
    home: Home, config: Config, journal: Journal, logs: Logs, group: TaskGroup
) -> tuple[Toolbox, Callable[[], None]]:
    """Gives the toolbox, and a function that takes up a changed config.toml. `group` owns all that runs."""
    settings, ledger = Settings(config), Ledger(journal, WallClock())
    registry, supervisor = ledger.registry, Supervisor(ledger, group)
    ledger.feed.listen(logs.follow)
    index, engine, authenticator = Index(home, journal), Engine(home, settings), Authenticator(home, registry)
    jobs = Jobs(home, journal, registry, engine)
    reviews = Reviews(supervisor, group, jobs.review, config.review.concurrency, config.review.retry_delay_s)
    autopilot = Autopilot(home, settings, journal, registry, index, jobs, engine, reviews.slots)
    dispatcher = Dispatcher(supervisor, group, backlog := JournalBacklog(journal.db), autopilot)
    lander = Lander(supervisor, group, backlog, autopilot)
    board = Listeners(lambda: toolbox, Sessions(authenticator), group)
    keys, taking = KnownKeys(registry, settings), Taking(authenticator)
    services = (home, settings, index, authenticator, jobs, reviews, dispatcher, keys, taking)
    toolbox = Toolbox(journal, supervisor, {type(each): each for each in services} | {BoardLinks: board})

    async def resume() -> None:
        supervisor.resume()
        reviews.resume()
        lander.resume()
        # The last daemon may have stopped between a revocation and the end of its leases.
        for token_id in list(filter(registry.is_revoked, registry.tokens)):
            await end_leases(supervisor, journal, token_id)

    background = Background(group)
    background.start("resume", resume)
    background.start("dispatch", dispatcher.run)
    background.start("recurring", Scheduler(supervisor, partial(last_instance, journal.db)).run)
    background.start("indexing", partial(index.keep_up, ledger.feed))
    background.start("pruning", partial(keep_pruning, home, journal, ledger))
    background.start("journal", journal.watch)
    background.start("notify", lambda: send_notices(home, journal, ledger.feed, settings.config.notify))
    background.start("http", lambda: board.serve_configured(settings.config.http.listen))

    def reload() -> None:
        """Reviews that are under way keep the settings that they started with."""
        before, settings.config = settings.config, load_config(home.config)
        reviews.slots.total_tokens = settings.config.review.concurrency
        reviews.retry_delay_s = settings.config.review.retry_delay_s
        dispatcher.wake()
        for table in ("notify", "http"):
            if getattr(settings.config, table) != getattr(before, table):
                background.restart(table)

    return toolbox, reload
