"""One writer per home and per journal."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from verdictd.daemon.host.home import Home, SetupError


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
