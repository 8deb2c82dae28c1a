import sys

import click

from verdictd.daemon.client.bridge import run_bridge


@click.command("connect")
def command() -> None:
    """Bridge an MCP client's stdio to the daemon.

    This is the command that an agent's MCP settings name:

    \b
      claude mcp add -s user verdictd -- verdictd connect
    """
    sys.exit(run_bridge())
