"""Picks up where the last daemon stopped."""

from verdictd.daemon.app import App


async def run(app: App) -> None:
    app.supervisor.resume()
    app.reviews.resume()
