from datetime import UTC, datetime
from pathlib import Path

import click

from verdictd.daemon.home import Home
from verdictd.daemon.plaintext import visible


@click.command("backup")
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True), required=False)
def command(folder: Path | None) -> None:
    """Copy the journal, the reported work and config.toml.

    It is safe while the daemon runs. FOLDER is new or empty, by default under `backups` in the home, and its path is
    printed. To restore, stop the daemon and put a copy of FOLDER in the home's place.
    """
    from verdictd.daemon.transfer.backup import back_up

    home = Home.from_environment()
    folder = folder or home.root / "backups" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
    back_up(home, folder)
    click.echo(visible(str(folder)))
