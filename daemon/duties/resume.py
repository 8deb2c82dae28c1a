"""Picks up where the last daemon stopped."""

from verdictd.daemon.main.wiring import App


async def run(app: App) -> None:
    app.supervisor.resume()
    app.reviews.resume()
