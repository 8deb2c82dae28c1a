"""From the secret that a connection shows to the identity that it acts under."""

import hmac
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host import peers
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.ownership import ensure_user_token
from verdictd.daemon.services.passphrase import PassphraseCheck
from verdictd.protocol.identity import PERSON, Actor, Via, digest
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.refusals import Refused, Step

_POINTER_CHARS_MAX = 4096
_RETIRED = (
    "user.token ended when the passphrase was chosen. "
    "For a script, the person makes a token with `verdictd token create NAME --role user`."
)


@dataclass
class Caller:
    actor: Actor
    via: Via
    secret: str
    """Its token or session. Lease ids and new tokens are derived from it, and it is never stored."""
    cwd: str | None = None
    """As the caller gave it. It picks defaults, and proves nothing."""
    pid: int | None = None
    """Its process, if it came over the socket."""
    projects: tuple[str, ...] | None = None
    """Set when its token is limited to these."""
    has_user_token: bool = False

    def reaches(self, project: str | None) -> bool:
        return self.projects is None or project in self.projects

    def works_in(self, root: str) -> bool:
        """Say whether the kernel shows its process in a work tree of the repository at `root`."""
        if (folder := peers.folder_of(self.pid) if self.pid else None) is None:
            return False
        own, wanted = _repository_around(folder), _repository_around(Path(root))
        return own == wanted and (own is not None or folder.is_relative_to(root))


class Authenticator:
    def __init__(self, home: Home, registry: Registry) -> None:
        self._registry, self._user_token = registry, home.user_token
        self._passphrase = PassphraseCheck(home.passphrase_hash)
        self._user_digest = ""
        if registry.hash_digest:
            self.remove_user_token()
        else:
            self._user_digest = digest(ensure_user_token(home.user_token))

    def admit(
        self,
        *,
        token: str | None = None,
        via: Via,
        session: str | None = None,
        name: str = "",
        cwd: str | None = None,
        pid: int | None = None,
        as_shell: bool = False,
    ) -> Caller:
        """With `as_shell`, a caller is the person if the shell that started it is signed in."""
        registry = self._registry
        if token is None:
            if as_shell and pid and registry.signed_in_shells and peers.shell_of(pid) in registry.signed_in_shells:
                return Caller(PERSON, via, secrets.token_urlsafe(), cwd, pid)
            secret = session or secrets.token_urlsafe()
            return Caller(Actor(f"session-{digest(secret)[:20]}", "agent", name), via, secret, cwd, pid)
        shown = digest(token)
        if hmac.compare_digest(shown, self._user_digest):
            caller = Caller(PERSON, via, token, cwd, pid, has_user_token=True)
        elif token_id := registry.token_ids_by_digest.get(shown):
            known = registry.tokens[token_id]
            caller = Caller(known.actor, via, token, cwd, pid, known.projects or None)
        else:
            advice = "Correct VERDICTD_TOKEN, or unset it to act as an agent."
            raise Refused(
                "unauthorized", f"That token is unknown. {advice} {_RETIRED * bool(registry.hash_digest)}".strip()
            )
        self.require_unrevoked(caller)
        return caller

    async def require_passphrase(self, passphrase: str, pid: int | None) -> None:
        await self._passphrase.require(passphrase, self._registry.hash_digest, pid)

    def require_unrevoked(self, caller: Caller) -> None:
        if self._registry.is_revoked(caller.actor.id):
            raise Refused("unauthorized", "That token was revoked.", Step("get a new one"))
        if caller.has_user_token and self._registry.hash_digest:
            raise Refused("unauthorized", _RETIRED)

    def remove_user_token(self) -> None:
        self._user_token.unlink(missing_ok=True)


def own_project(registry: Registry, caller: Caller) -> str | None:
    """Find the project around a caller's folder, or around the repository of its `git worktree`."""
    if (cwd := caller.cwd) is None:
        return None
    project = registry.project_containing(cwd) or registry.project_containing(in_main_work_tree(Path(cwd)))
    return project.name if project and caller.reaches(project.name) else None


def in_main_work_tree(folder: Path) -> str:
    """Map a folder of a linked work tree to the main one. Every connection needs this, so it starts no git."""
    for top in (folder, *folder.parents):
        with suppress(OSError, ValueError):
            if (pointer := top / ".git").is_file():
                git_dir = _target_of(pointer)
                # That is MAIN/.git/worktrees/NAME. Anyone can write a pointer, so it has to point back.
                if git_dir.parent.name == "worktrees" and _target_of(git_dir / "gitdir").samefile(pointer):
                    return str(git_dir.resolve().parent.parent.parent / folder.relative_to(top))
    return ""


def _target_of(pointer: Path) -> Path:
    if not pointer.is_file():  # Opening a pipe would block.
        raise FileNotFoundError(pointer)
    with pointer.open(encoding="utf-8") as file:
        return pointer.parent / file.readline(_POINTER_CHARS_MAX).removeprefix("gitdir:").strip()


def _repository_around(folder: Path) -> Path | None:
    top = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
    return top and Path(in_main_work_tree(top) or top)
