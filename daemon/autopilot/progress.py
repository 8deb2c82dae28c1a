"""What a person who watches an executor sees of it."""

import re
from typing import BinaryIO

from verdictd.daemon.review.confinement.environment import HidingStream, Secrets

_SHOWN_BYTES_MAX = 1024 * 1024
# All four CLIs print their tool calls as JSON with these keys. A step that is split between two reads is not shown.
_STEP = re.compile(rb'"(?:command|file_path|filePath)": ?"((?:[^"\\]|\\.){1,200})')


class Progress:
    def __init__(self, log: BinaryIO, secrets: Secrets) -> None:
        self._log = HidingStream(secrets, log.write)
        self._room = _SHOWN_BYTES_MAX
        self._last_step = b""

    def show(self, text: bytes) -> None:
        if self._room > 0:
            self._room -= len(text)
            self._log.write(text)

    def show_steps(self, printed: bytes) -> None:
        for step in _STEP.findall(printed):
            if step != self._last_step:
                self._last_step = step
                self.show(step + b"\n")

    def close(self) -> None:
        self._log.close()
