"""A real daemon in a temporary home, for the demo, the benchmarks and the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.files import remove_tree
from verdictd.daemon.host.home import VERDICTD, Home, SetupError


class ScratchDaemon:
    def __init__(self, config: str = "", env: Mapping[str, str] | None = None) -> None:
        # Directly in /tmp, because a socket's path has to be short.
        self.folder = Path(tempfile.mkdtemp(prefix="vd-", dir="/tmp")).resolve()
        self.home = Home(self.folder / "home")
        self.home.create()
        self.home.config.write_text(config, encoding="utf-8")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("VERDICTD_")}
        self.env = inherited | dict(env or {}) | {"VERDICTD_HOME": str(self.home.root)}
        self.launcher: Sequence[str] = ()
        """A command to start it through, such as one that sets limits."""
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop()
        remove_tree(self.folder)

    def start(self) -> None:
        """Returns once it is serving."""
        command = [*self.launcher, *VERDICTD, "serve"]
        self.process = subprocess.Popen(
            command, env=self.env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True
        )
        errors = self.process.stderr
        assert errors
        said = b""
        while b'"event":"started"' not in (line := errors.readline()):
            if not line:
                raise SetupError(f"The daemon did not start: {said.decode(errors='replace')}")
            said += line

        def keep_reading() -> None:
            with errors, open(os.devnull, "wb") as nowhere:
                shutil.copyfileobj(errors, nowhere)

        threading.Thread(target=keep_reading, daemon=True).start()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        if self.process is None:
            return None
        self.process.send_signal(how)
        return self.process.wait()

    @property
    def user_token(self) -> str:
        return self.home.user_token.read_text().strip()

    def person(self) -> Client:
        return Client(self.home, token=self.user_token)

    def agent(self, name: str = "agent", session: str | None = None) -> Client:
        return Client(self.home, name=name, session=session)
