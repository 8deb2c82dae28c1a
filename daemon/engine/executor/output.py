"""What a person who watches an executor sees of it."""

import re
from collections.abc import Callable

from verdictd.daemon.host.secrets.hiding import HidingStream, Secrets

_SHOWN_BYTES_MAX = 1024 * 1024
# All four CLIs print their tool calls as JSON with these keys. A step that is split between two reads is not shown.
_STEP = re.compile(rb'"(?:command|file_path|filePath)": ?"((?:[^"\\]|\\.){1,200})')


class ExecutorOutput:
    def __init__(self, log: Callable[[bytes], None], secrets: Secrets) -> None:
        self._log = HidingStream(secrets, log)
        self._printed = HidingStream(secrets, self._show_steps)
        self._room = _SHOWN_BYTES_MAX
        self._last_step = b""

    def show(self, text: bytes) -> None:
        if self._room > 0:
            self._room -= len(text)
            self._log.write(text)

    def show_steps(self, printed: bytes) -> None:
        self._printed.write(printed)

    def _show_steps(self, lines: bytes) -> None:
        """A step is cut short, so its secrets are hidden before that."""
        for step in _STEP.findall(lines):
            if step != self._last_step:
                self._last_step = step
                self.show(step + b"\n")

    def close(self) -> None:
        self._printed.close()
        self._log.close()
