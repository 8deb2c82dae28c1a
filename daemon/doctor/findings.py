"""What `verdictd doctor` reports, and what it can find out with no daemon to ask."""

import sqlite3
from contextlib import closing
from typing import Literal

from msgspec import Struct

from verdictd.daemon.host.config import Config, load_config
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.install.managers import service_manager
from verdictd.daemon.journal.format import connect_read_only, format_version

RESTORE_ADVICE = "Stop the daemon, keep a copy of the file, and restore a backup."


class Diagnosis(Struct, frozen=True):
    about: str
    state: Literal["ok", "note", "problem"]
    detail: str
    fix: str | None = None


def config_finding(home: Home, in_force: Config | None, how_to_reload: str = "") -> Diagnosis:
    try:
        on_disk = load_config(home.config)
    except SetupError as error:
        return Diagnosis("config", "problem", str(error), f"Correct it. {how_to_reload}".strip())
    if in_force not in (None, on_disk):
        return Diagnosis("config", "problem", f"{home.config} has changed since the daemon read it.", how_to_reload)
    return Diagnosis("config", "ok", str(home.config) if home.config.exists() else "the defaults; there is no file")


def findings_without_daemon(home: Home, reason: str) -> list[Diagnosis]:
    manager = service_manager()
    if all(path.exists() for path in manager.paths):
        fix = f"The service is installed, and `verdictd install` restarts it. If it fails, {manager.how_to_see_errors}"
    else:
        fix = "`verdictd install` runs it in the background, and `verdictd serve` in the foreground."
    detail = f"Nothing is listening at {home.socket}." if reason == home.not_running() else reason
    return [Diagnosis("daemon", "problem", detail, fix), config_finding(home, None), *_journal_at_rest(home)]


def _journal_at_rest(home: Home) -> list[Diagnosis]:
    if not home.journal.exists():
        return [Diagnosis("journal", "note", f"There is none at {home.journal} yet. The first start makes it.")]
    try:
        with closing(connect_read_only(home.journal)) as db:
            format_version(db, home.journal)
    except sqlite3.Error as error:
        return [Diagnosis("journal", "problem", f"{home.journal} cannot be read: {error}.", RESTORE_ADVICE)]
    except SetupError as error:
        return [Diagnosis("journal", "problem", "The daemon will refuse to open it.", str(error))]
    return [Diagnosis("journal", "ok", f"{home.journal} opens")]
