"""A backup is a folder that can serve as a home: the journal, the reported work, the settings and the hash."""

import os
import shutil
import tempfile
from pathlib import Path

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.journal.format import copy_journal, reading
from verdictd.daemon.transfer.work import copy_store


def back_up(home: Home, destination: Path) -> None:
    os.umask(0o077)
    try:
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise SetupError(f"{destination} is in use. Name a new or empty folder: a backup replaces nothing.")
        with reading(home.journal):
            destination.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".unfinished-backup-") as scratch:
                copy = Home(Path(scratch) / "home")
                copy.create()
                # Work is stored before its report is committed, so stores copied later hold all that this names.
                copy_journal(home.journal, copy.journal)
                for store in home.stores.glob("*.git"):
                    copy_store(store, copy.stores / store.name)
                for file in filter(Path.exists, (home.config, home.passphrase_hash)):
                    shutil.copyfile(file, copy.root / file.name)
                for path in (*copy.root.rglob("*"), copy.root):
                    _sync(path)
                copy.root.rename(destination)
        _sync(destination.parent)
    except OSError as error:
        raise SetupError(f"No backup was made: {error}.") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
