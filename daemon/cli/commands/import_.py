import os
import sys
from pathlib import Path
from typing import BinaryIO

import click

from verdictd.daemon.host.home import Home
from verdictd.daemon.host.plaintext import visible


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
def command(file: BinaryIO | None, actari: Path | None, renumber: bool) -> None:
    """Restore an export, or bring in an Actari journal.

    FILE, or - for standard input, goes into an empty home. Stop the daemon first. A failed import changes nothing.

    \b
      verdictd import journal.jsonl
      verdictd import --actari ~/.actari/journal.db
    """
    from rich.console import Console
    from rich.progress import Progress

    from verdictd.daemon.transfer.actari.importer import import_actari
    from verdictd.daemon.transfer.actari.source import open_source
    from verdictd.daemon.transfer.restore import restore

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
