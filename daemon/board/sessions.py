"""Who may see the board: a one-time code is traded for a session, which lasts until the daemon stops.

A session is never a cookie. Browsers send a host's cookies to all of its ports, so any development server on
loopback would receive it. The page keeps it in its origin's storage and sends it as a header, which no other
origin can forge.
"""

import secrets
from dataclasses import replace

import anyio

from verdictd.daemon.services.callers import Authenticator, Caller
from verdictd.protocol.identity import digest
from verdictd.protocol.refusals import Refused

CODE_LIFE_S = 300
_KEPT_MAX = 100


class Sessions:
    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._codes: dict[str, tuple[Caller, float, bool]] = {}
        self._sessions: dict[str, Caller] = {}

    def invite(self, person: Caller, *, asks: bool = False) -> str:
        """Make a one-time code. With `asks`, it works only together with the passphrase."""
        guest = replace(person, via="board", cwd=None, pid=None)
        return _keep(self._codes, (guest, anyio.current_time() + CODE_LIFE_S, asks))

    async def enter(self, code: str, passphrase: str) -> str:
        person, deadline, asks = self._codes.get(digest(code), (None, 0.0, False))
        is_fresh = anyio.current_time() <= deadline
        if asks and is_fresh:
            await self._authenticator.require_passphrase(passphrase, None)
        if person is None or not is_fresh or self._codes.pop(digest(code), None) is None:
            raise Refused("unauthorized", "This link was already used, or is too old.")
        return _keep(self._sessions, person)

    def person(self, session: str) -> Caller:
        person = self._sessions.get(digest(session))
        if person is None:
            raise Refused("unauthorized", "This browser is not signed in, or the daemon has restarted.")
        self._authenticator.require_unrevoked(person)
        return person


def _keep[T](kept: dict[str, T], value: T) -> str:
    """File `value` under a new secret. Past the limit, the oldest is forgotten."""
    if len(kept) >= _KEPT_MAX:
        del kept[next(iter(kept))]
    secret = secrets.token_urlsafe(24)
    kept[digest(secret)] = value
    return secret
