"""A revoked token holds no task."""

from contextlib import suppress

from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.main.wiring import App
from verdictd.protocol.commands import RevokeLease
from verdictd.protocol.identity import TIMER, Origin
from verdictd.protocol.refusals import Refused


async def end_leases(app: App, token_id: str, origin: Origin = TIMER) -> None:
    for task in tasks.held_by(app.journal.db, token_id):
        await app.supervisor.ask(task.id, RevokeLease(token_id), origin)


async def run(app: App) -> None:
    """The last daemon may have stopped between a revocation and the end of its leases."""
    for token_id in list(filter(app.registry.is_revoked, app.registry.tokens)):
        with suppress(Refused):  # The disk is failing. Nobody can renew these leases, so they still expire.
            await end_leases(app, token_id)
