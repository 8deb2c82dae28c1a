"""Whose home it is: one writer at a time, and the token that stands for the person until there is a passphrase."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.textfiles import read_text

TOKEN_PREFIX = "vd_"


@contextmanager
def own(home: Home) -> Iterator[None]:
    """The system drops these locks when the process ends, however it ends."""
    with ExitStack() as stack:
        try:
            home.create()
            for path in (home.root / "verdictd.lock", home.journal.with_name(f"{home.journal.name}.lock")):
                stack.enter_context(FileLock(path, blocking=False))
        except Timeout:
            raise SetupError(
                f"A verdictd daemon is already running on {path.parent}. Stop it first, or set another VERDICTD_HOME."
            ) from None
        except OSError as error:
            raise SetupError(f"{error}. Make it writable, or set another VERDICTD_HOME.") from None
        yield


def ensure_user_token(path: Path) -> str:
    if path.exists() and (token := read_text(path).strip()):
        return token
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{token}\n")
        file.flush()
        os.fsync(file.fileno())
    return token
