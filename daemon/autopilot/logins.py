"""The person's login files, lent to a confined agent CLI, which has to be able to save a refreshed token."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from verdictd.daemon.review.agents.base import AgentCli
from verdictd.daemon.review.confinement.untrusted import is_direct

_LOGIN_BYTES_MAX = 1024 * 1024
_JSON_MEMBER = re.compile(r'"(\w+)"\s*:\s*"([^"]*)"')
_SECRET_NAME = re.compile(r"key$|token$|secret|passw|^access$|^refresh$", re.IGNORECASE)
_KEY_CHARS_MIN = 16  # A shorter one is a placeholder for a local model, and may well be a word in the code.


class Logins:
    def __init__(self, cli: AgentCli | None, own_home: Path) -> None:
        """`own_home` has been prepared: each link in it stands for a login file."""
        self._cli = cli
        self._lent = {link: link.resolve() for link in own_home.rglob("*") if link.is_symlink()}
        self._before = {file: file.read_bytes() for file in self.files}
        for link, file in self._lent.items():
            # Only the file itself exists in the sandbox, not any link on the way to it.
            link.unlink()
            link.symlink_to(file)

    @property
    def files(self) -> list[Path]:
        return list(self._lent.values())

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        """The keys and tokens that the executor can read, in these files and in `env`."""
        texts = (content.decode(errors="replace") for content in self._before.values())
        named = [*env.items(), *(pair for text in texts for pair in _JSON_MEMBER.findall(text))]
        return [value for name, value in named if _SECRET_NAME.search(name) and len(value) >= _KEY_CHARS_MIN]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for link, file in self._lent.items():
            # A CLI that saves by renaming has replaced the link. The person's token is spent, so they need this one.
            saved = link if is_direct(link) and link.is_file() else file
            if self._cli and file.exists():
                with saved.open("rb") as opened:
                    after = opened.read(_LOGIN_BYTES_MAX)
                kept = after if self._cli.is_refresh(self._before[file], after) else self._before[file]
                if saved != file or kept != after:
                    file.write_bytes(kept)
