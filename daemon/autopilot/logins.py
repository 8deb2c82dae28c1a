"""The person's login files, lent to a confined agent CLI, which has to be able to save a refreshed token."""

from pathlib import Path
from typing import Self

from verdictd.daemon.review.agents.base import AgentCli
from verdictd.daemon.review.untrusted import is_direct

_LOGIN_BYTES_MAX = 1024 * 1024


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
