import click

from verdictd.daemon.cli.screen import print_json
from verdictd.daemon.cli.session import errors_as_json, json_option
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.plaintext import visible


@click.command("verify")
@json_option
def command(as_json: bool) -> None:
    """Check the journal's file, and replay its events.

    The first fault, or difference between the replay and what is stored, is named with exit 1. Nothing is changed.
    """
    from verdictd.daemon.transfer.verify import verify

    with errors_as_json(as_json):
        lines = list(verify(Home.from_environment()))
    print_json({"ok": True, "findings": lines}) if as_json else click.echo(visible("\n".join(lines)))
