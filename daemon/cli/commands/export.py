import sys
import time
from functools import partial

import click

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home, SetupError
from verdictd.protocol.limits import WAIT_S_MAX
from verdictd.protocol.refusals import Refused


@click.command("export")
@click.option("--since", type=click.IntRange(min=0), default=0, metavar="SEQ", help="Only the events after this one.")
@click.option("--follow", is_flag=True, help="Go on writing events as they are committed.")
def command(since: int, follow: bool) -> None:
    """Write the journal to standard output as JSON Lines.

    \b
      verdictd export > journal.jsonl
      verdictd export --since 1200 --follow
    """
    from verdictd.daemon.transfer.export import export

    try:
        home = Home.from_environment()
        export(home, sys.stdout.buffer, since, partial(_wait_for_more, home) if follow else None)
    except BrokenPipeError:
        raise  # click ends quietly.
    except OSError as error:
        raise click.ClickException(f"The export is incomplete: {error.strerror}.") from None


def _wait_for_more(home: Home, since: int) -> None:
    try:
        with Client(home, name="export") as client:
            client.call("list_events", cursor=str(since), limit=1, wait_s=WAIT_S_MAX)
    except (SetupError, Refused):
        time.sleep(1)  # There is no daemon to wait on until one starts.
