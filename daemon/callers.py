"""From the secret that a connection shows to the identity that it acts under."""

import hmac
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.textfiles import read_text
from verdictd.protocol.identity import PERSON, Actor, Via, digest
from verdictd.protocol.refusals import Refused
from verdictd.protocol.registry import Registry

TOKEN_PREFIX = "vd_"
_POINTER_CHARS_MAX = 4096


@dataclass
class Caller:
    actor: Actor
    via: Via
    secret: str
    """Its token or session. Lease ids and new tokens are derived from it, and it is never stored."""
    cwd: str | None = None


class Doorkeeper:
    def __init__(self, user_token_path: Path, registry: Registry) -> None:
        self._user_digest = digest(ensure_user_token(user_token_path))
        self._registry = registry

    def admit(self, *, token: str | None, session: str | None, name: str, via: Via, cwd: str | None) -> Caller:
        if token is None:
            secret = session or secrets.token_urlsafe()
            return Caller(Actor(f"session-{digest(secret)[:20]}", "agent", name), via, secret, cwd)
        shown = digest(token)
        if hmac.compare_digest(shown, self._user_digest):
            return Caller(PERSON, via, token, cwd)
        if token_id := self._registry.token_ids_by_digest.get(shown):
            caller = Caller(self._registry.tokens[token_id].actor, via, token, cwd)
            self.require_unrevoked(caller)
            return caller
        raise Refused("unauthorized", "That token is unknown. Correct VERDICTD_TOKEN, or unset it to act as an agent.")

    def require_unrevoked(self, caller: Caller) -> None:
        if self._registry.is_revoked(caller.actor.id):
            raise Refused("unauthorized", "That token was revoked. Ask the person for a new one.")


def own_project(registry: Registry, cwd: str | None) -> str | None:
    """The project that a caller works in: the one around its folder, or around the repository of its `git worktree`."""
    if cwd is None:
        return None
    project = registry.project_containing(cwd) or registry.project_containing(in_main_work_tree(Path(cwd)))
    return project.name if project else None


def in_main_work_tree(folder: Path) -> str:
    """The twin of a folder of a linked work tree. This runs for every connection, so it starts no git process."""
    for top in (folder, *folder.parents):
        with suppress(OSError, ValueError):
            if (pointer := top / ".git").is_file():
                with pointer.open(encoding="utf-8") as file:
                    git_dir = top / file.readline(_POINTER_CHARS_MAX).removeprefix("gitdir:").strip()
                if git_dir.parent.name == "worktrees":  # MAIN/.git/worktrees/NAME
                    return str(git_dir.resolve().parent.parent.parent / folder.relative_to(top))
    return ""


def ensure_user_token(path: Path) -> str:
    if path.exists() and (token := read_text(path).strip()):
        return token
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{token}\n")
        file.flush()
        os.fsync(file.fileno())
    return token
