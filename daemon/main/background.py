"""Taking up a changed config.toml, and running the duties that depend on it."""

from types import ModuleType

import anyio
import structlog

from verdictd.daemon.host.config import load_config
from verdictd.daemon.host.discovery import modules_in
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.main.systemd import notify
from verdictd.daemon.main.wiring import App

log = structlog.get_logger()


class Duties:
    """A duty that names a `CONFIG_TABLE` is started again whenever that table changes."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._scopes: list[tuple[str, anyio.CancelScope]] = []

    def start(self) -> None:
        for duty in modules_in("verdictd.daemon.duties"):
            if hasattr(duty, "CONFIG_TABLE"):
                self._app.group.start_soon(self._follow_table, duty)
            else:
                self._app.group.start_soon(duty.run, self._app)

    async def _follow_table(self, duty: ModuleType) -> None:
        while True:
            with anyio.CancelScope() as scope:
                self._scopes.append((duty.CONFIG_TABLE, scope))
                await duty.run(self._app)
                await anyio.sleep_forever()
            self._scopes.remove((duty.CONFIG_TABLE, scope))

    def reload(self) -> None:
        """Reviews that are under way keep the settings that they started with."""
        app, before = self._app, self._app.config
        try:
            app.config = load_config(app.home.config)
        except SetupError as error:
            log.error("reload_failed", error=f"{error} The old settings stay in force.")
            notify("STATUS=config.toml is broken, so the old settings stay in force. See `verdictd doctor`.")
            return
        app.reviews.slots.total_tokens = app.config.review.concurrency
        app.reviews.retry_delay_s = app.config.review.retry_delay_s
        for table, scope in self._scopes:
            if getattr(app.config, table) != getattr(before, table):
                scope.cancel()
        log.info("reloaded")
        notify("STATUS=Serving")
