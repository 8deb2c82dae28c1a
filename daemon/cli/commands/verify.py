import click

from verdictd.daemon.home import Home
from verdictd.daemon.plaintext import visible


@click.command("verify")
def command() -> None:
    """Check the journal's file, and replay its events.

    The first fault, or difference between the replay and what is stored, is named with exit 1. Nothing is changed.
    """
    from verdictd.daemon.transfer.verify import verify

    click.echo(visible("\n".join(verify(Home.from_environment()))))
