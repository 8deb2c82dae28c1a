import json
import os
lazy import webbrowser

import click

from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.signing_in import become_person
from verdictd.daemon.host.home import Home


@click.command("board")
@click.option("--no-open", is_flag=True, help="Only print the link.")
@click.option("--json", "as_json", is_flag=True, help="Only print the link, as JSON.")
def command(no_open: bool, as_json: bool) -> None:
    """Open the live board in your browser.

    The printed link signs one browser in, once. The page that opens by itself asks for your passphrase instead.
    That browser stays signed in until the daemon stops.

    \b
      verdictd board
      verdictd board --no-open
    """
    with connect() as client:
        become_person(client, "verdictd board")
        opened = client.call("open_board")
    if as_json:
        click.echo(json.dumps(opened))
        return
    click.echo(opened["link"])
    click.echo(f"This link works once, within {opened['expires_in_s'] // 60} minutes.", err=True)
    if not no_open:
        _browse(opened["link_for_a_file"])


def _browse(link: str) -> None:
    """Other users can read a browser's command line, so it gets a private file that leads to the link."""
    page = Home.from_environment().root / "board.html"
    with open(page, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f'<!doctype html><title>verdictd</title><meta http-equiv="refresh" content="0;url={link}">\n')
    webbrowser.open(page.as_uri())
