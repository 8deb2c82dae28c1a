"""Which tasks an agent process has taken. Its bridge notes them, so that its stop hook speaks of those alone.

The bridge imports this, so it uses only the standard library.
"""

import json
import os
from contextlib import suppress
from typing import Any

from verdictd.daemon.host.home import Home


class TakenTasks:
    """One file an agent process. Lines are only appended, since a process can have several bridges."""

    def __init__(self, home: Home, agent_pid: int) -> None:
        self._path = home.sessions / f"{agent_pid}.jsonl"

    def add(self, **entry: object) -> None:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._forget_ended_agents()
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{json.dumps(entry)}\n")

    def entries(self) -> list[dict[str, Any]]:
        if not self._path.exists():
            return []
        return [json.loads(line) for line in self._path.read_text(encoding="utf-8").splitlines()]

    def _forget_ended_agents(self) -> None:
        for path in self._path.parent.glob("*.jsonl"):
            with suppress(ValueError):
                try:
                    os.kill(int(path.stem), 0)  # Signal 0 only asks whether it exists.
                except OSError:
                    path.unlink(missing_ok=True)
