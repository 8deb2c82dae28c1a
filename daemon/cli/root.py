"""The root command. It loads only the command that was asked for, so each starts quickly."""

import importlib
import os
from typing import Any

import click

from verdictd.daemon import __version__
from verdictd.daemon.cli import commands
from verdictd.daemon.home import SetupError
from verdictd.daemon.plaintext import visible
from verdictd.protocol.refusals import Refused


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := _modules().get(cmd_name):
            command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
            return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SetupError, Refused) as error:
            raise click.ClickException(visible(str(error))) from None


def _modules() -> dict[str, str]:
    files = os.listdir(commands.__path__[0])
    return {name[:-3].rstrip("_"): name[:-3] for name in files if name.endswith(".py") and not name.startswith("_")}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """Have every coding agent's report checked and independently reviewed before it counts as done."""
