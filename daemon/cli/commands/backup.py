from datetime import UTC, datetime
from pathlib import Path

import click

from verdictd.daemon.cli.screen import print_json
from verdictd.daemon.cli.session import errors_as_json, json_option
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.plaintext import visible


@click.command("backup")
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True), required=False)
@json_option
def command(folder: Path | None, as_json: bool) -> None:
    """Copy the journal, the reported work and config.toml.

    It is safe while the daemon runs. FOLDER is new or empty, by default under `backups` in the home, and its path is
    printed. To restore, stop the daemon and put a copy of FOLDER in the home's place.
    """
    from verdictd.daemon.transfer.backup import back_up

    home = Home.from_environment()
    folder = folder or home.root / "backups" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
    with errors_as_json(as_json):
        back_up(home, folder)
    print_json({"folder": str(folder)}) if as_json else click.echo(visible(str(folder)))
