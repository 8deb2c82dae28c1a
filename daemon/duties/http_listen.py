"""Opens the port that config.toml names."""

import structlog

from verdictd.daemon.board.listeners import ports_of
from verdictd.daemon.main.wiring import App

CONFIG_TABLE = "http"
log = structlog.get_logger()


async def run(app: App) -> None:
    if address := app.config.http.listen:
        try:
            await ports_of(app).serve(address)
        except (OSError, OverflowError, ValueError) as error:
            # Agents on the socket need no port, so the daemon carries on.
            advice = "Set [http] listen in config.toml to a free HOST:PORT of this machine, and reload."
            log.error("http_listen_failed", listen=address, error=str(error), advice=advice)
