"""Where the daemon keeps things. The bridge imports this, so it uses only the standard library."""

import os
import socket
import sys
from pathlib import Path
lazy import hashlib  # Loading it would cost every bridge megabytes.

VERDICTD = (sys.executable, "-P", "-m", "verdictd.daemon")
_SOCKET_PATH_BYTES_MAX = 103  # macOS's limit; Linux allows four more


class SetupError(Exception):
    """Something about this machine that the person has to fix. The message says how."""


def _default_root() -> Path:
    return (Path.home() / ".verdictd").resolve()


class Home:
    def __init__(self, root: Path, *, journal: Path | None = None, socket: Path | None = None) -> None:
        self.root = root
        self.journal = journal or root / "journal.db"
        self.socket = socket or root / "verdictd.sock"
        self.search_index = root / "search.db"
        self.config = root / "config.toml"
        self.user_token = root / "user.token"
        self.passphrase_hash = root / "passphrase.hash"
        self.log = root / "verdictd.log"
        self.stores = root / "stores"
        self.runs = root / "runs"
        self.workspaces = root / "workspaces"
        self.caches = root / "caches"
        self.run_logs = root / "run-logs"
        self.sessions = root / "sessions"

    @classmethod
    def from_environment(cls) -> Home:
        def path(variable: str) -> Path | None:
            value = os.environ.get(variable)
            return Path(value).expanduser().resolve() if value else None

        root = path("VERDICTD_HOME") or _default_root()
        return cls(root, journal=path("VERDICTD_DB"), socket=path("VERDICTD_SOCKET"))

    def variables(self) -> dict[str, str]:
        """Give what another process needs in its environment to find this home."""
        plain = Home(self.root)
        paths = [
            ("VERDICTD_HOME", self.root, _default_root()),
            ("VERDICTD_DB", self.journal, plain.journal),
            ("VERDICTD_SOCKET", self.socket, plain.socket),
        ]
        return {name: str(path) for name, path, default in paths if path != default}

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"{self.root} cannot be made a folder: {error.strerror}. Check VERDICTD_HOME.") from None
        # A folder made by hand for the config is ours; one that holds other things keeps its mode.
        if set(self.root.iterdir()) <= {self.config}:
            self.root.chmod(0o700)

    def socket_address(self) -> str:
        if len(os.fsencode(self.socket)) > _SOCKET_PATH_BYTES_MAX:
            raise SetupError(
                f"The socket's path is over {_SOCKET_PATH_BYTES_MAX} bytes: {self.socket}. "
                "Set VERDICTD_SOCKET to a shorter path, for the daemon and its clients alike."
            )
        return str(self.socket)

    def is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.socket_address()) == 0

    def not_running(self) -> str:
        return (
            f"No verdictd daemon is listening at {self.socket}. "
            "Start it with `verdictd install` (in the background) or `verdictd serve` (in the foreground)."
        )

    def run_log(self, task_id: str) -> Path:
        return self.run_logs / f"{hashlib.sha256(task_id.encode()).hexdigest()[:24]}.log"
