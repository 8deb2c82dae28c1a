"""The commands that read or write the journal's files themselves."""

import os
import sys
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from verdictd.daemon.cli.screen import print_json
from verdictd.daemon.cli.session import errors_as_json, json_option
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.plaintext import visible
from verdictd.protocol.limits import WAIT_S_MAX
from verdictd.protocol.refusals import Refused
lazy from verdictd.daemon.transfer.actari.importer import import_actari
lazy from verdictd.daemon.transfer.actari.source import open_source
lazy from verdictd.daemon.transfer.backup import back_up
lazy from verdictd.daemon.transfer.export import export
lazy from verdictd.daemon.transfer.restore import restore
lazy from verdictd.daemon.transfer.verify import verify


@click.command("export")
@click.option("--since", type=click.IntRange(min=0), default=0, metavar="SEQ", help="Only the events after this one.")
@click.option("--follow", is_flag=True, help="Go on writing events as they are committed.")
def export_(since: int, follow: bool) -> None:
    """Write the journal to standard output as JSON Lines.

    \b
      verdictd export > journal.jsonl
      verdictd export --since 1200 --follow
    """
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
    except SetupError, Refused:
        time.sleep(1)  # There is no daemon to wait on until one starts.


@click.command("import")
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--actari",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="DB",
    help="Bring in this Actari journal and its policies. Running it again adds what is new.",
)
@click.option(
    "--renumber", is_flag=True, help="With --actari: give new ids to artifacts and incidents if theirs are taken."
)
def import_(file: BinaryIO | None, actari: Path | None, renumber: bool) -> None:
    """Restore an export, or bring in an Actari journal.

    FILE, or - for standard input, goes into an empty home. Stop the daemon first. A failed import changes nothing.

    \b
      verdictd import journal.jsonl
      verdictd import --actari ~/.actari/journal.db
    """
    home = Home.from_environment()
    with Progress(console=Console(stderr=True), disable=not sys.stderr.isatty(), transient=True) as progress:
        if actari and not file:
            with open_source(actari) as (count, rows):
                told = import_actari(
                    home, actari, progress.track(rows, count, description="Importing"), renumber=renumber
                )
        elif file and not actari:
            bar = progress.add_task("Importing", total=os.fstat(file.fileno()).st_size or None)
            told = restore(home, file, lambda size: progress.advance(bar, size))
        else:
            raise click.UsageError("Pass either FILE or --actari DB.")
    click.echo(visible("\n".join(told)))


@click.command("backup")
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True), required=False)
@json_option
def backup(folder: Path | None, as_json: bool) -> None:
    """Copy the journal, the reported work and config.toml.

    It is safe while the daemon runs. FOLDER is new or empty, by default under `backups` in the home, and its path is
    printed. To restore, stop the daemon and put a copy of FOLDER in the home's place.
    """
    home = Home.from_environment()
    folder = folder or home.root / "backups" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
    with errors_as_json(as_json):
        back_up(home, folder)
    print_json({"folder": str(folder)}) if as_json else click.echo(visible(str(folder)))


@click.command("verify")
@json_option
def verify_(as_json: bool) -> None:
    """Check the journal's file, and replay its events.

    The first fault, or difference between the replay and what is stored, is named with exit 1. Nothing is changed.
    """
    with errors_as_json(as_json):
        lines = list(verify(Home.from_environment()))
    print_json({"ok": True, "findings": lines}) if as_json else click.echo(visible("\n".join(lines)))
