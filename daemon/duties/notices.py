"""Sends the notices that `[notify]` asks for."""

import anyio

from verdictd.daemon.main.wiring import App
from verdictd.daemon.notices.channels import CHANNELS, channels_of
from verdictd.daemon.notices.sender import NoticeSender, progress_path

CONFIG_TABLE = "notify"


async def run(app: App) -> None:
    wanted = channels_of(app.config.notify)
    for name in CHANNELS - wanted.keys():
        # Turned on again, it starts from then, and does not bring up all that happened meanwhile.
        progress_path(app.home, name).unlink(missing_ok=True)
    async with anyio.create_task_group() as group:
        for name, channel in wanted.items():
            group.start_soon(NoticeSender(app, name, channel).run)
