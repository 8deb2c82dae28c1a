import click

from verdictd.daemon.cli.screen import say
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home


@click.command("logout")
def command() -> None:
    """Sign this terminal out, as before you let an agent type in it.

    \b
      verdictd logout
    """
    with Client(Home.from_environment()) as client:
        say(
            "This shell is signed out." if client.call("sign_out")["was_signed_in"] else "This shell was not signed in."
        )
