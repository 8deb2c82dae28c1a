"""The running daemon's parts, wired together."""

from functools import partial

from anyio.abc import TaskGroup

from verdictd.actors.clock import WallClock
from verdictd.actors.ledger import Ledger
from verdictd.actors.reviews import Reviews
from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.engine.engine import LocalRunner
from verdictd.daemon.host.config import Config
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.main.logs import Logs
from verdictd.daemon.search.index import Index
from verdictd.daemon.services.callers import Authenticator
from verdictd.daemon.services.jobs import review_job
from verdictd.daemon.services.keys import KnownKeys


class App:
    def __init__(self, home: Home, config: Config, journal: Journal, logs: Logs, group: TaskGroup) -> None:
        self.home = home
        self.config = config
        self.journal = journal
        self.logs = logs
        self.group = group
        """Owns everything that runs in the background, and is cancelled when the daemon stops."""
        self.ledger = Ledger(journal, WallClock())
        self.registry = self.ledger.registry
        self.feed = self.ledger.feed
        self.feed.listen(logs.follow)
        self.index = Index(home, journal)
        self.authenticator = Authenticator(home, self.registry)
        self.known_keys = KnownKeys(self.registry, lambda: self.config)
        self.supervisor = Supervisor(self.ledger, group)
        self.runner = LocalRunner(home, lambda: self.config)
        self.reviews = Reviews(
            self.supervisor,
            group,
            self.runner,
            partial(review_job, journal, self.registry),
            concurrency=config.review.concurrency,
            retry_delay_s=config.review.retry_delay_s,
        )
        self.being_claimed: set[str] = set()
        """Tasks that a `claim_task` has picked, so that the next one picks another."""
