"""The person's passphrase. Only a slow, salted hash of it is kept, in a file whose digest is in the journal."""

import hashlib
import hmac
import os
import unicodedata
from pathlib import Path

import anyio
import msgspec
import structlog
from anyio import to_thread

from verdictd.daemon.host.textfiles import replace_text
from verdictd.protocol.events import PassphraseSet
from verdictd.protocol.identity import digest
from verdictd.protocol.limits import PASSPHRASE_CHARS_MIN
from verdictd.protocol.refusals import Refused

_DELAY_S_MAX = 16
_RESET = "Stop the daemon and run `verdictd login --reset`."
log = structlog.get_logger()


class _Hash(msgspec.Struct, frozen=True, kw_only=True):
    """scrypt, at a cost that OWASP lists. The cost is stored, so that a later version can raise it."""

    salt: bytes
    n: int = 2**15
    r: int = 8
    p: int = 3
    key: bytes = b""

    def of(self, passphrase: str) -> bytes:
        # Keyboards differ in how they spell an accented letter.
        typed = unicodedata.normalize("NFKC", passphrase).encode()
        return hashlib.scrypt(typed, salt=self.salt, n=self.n, r=self.r, p=self.p, maxmem=256 * self.n * self.r)


def save_passphrase(path: Path, passphrase: str, *, is_reset: bool = False) -> PassphraseSet:
    """Gives the event that puts it in force. It blocks."""
    if len(passphrase) < PASSPHRASE_CHARS_MIN:
        raise Refused("invalid_argument", f"A passphrase has at least {PASSPHRASE_CHARS_MIN} characters.")
    salted = _Hash(salt=os.urandom(16))
    text = msgspec.json.encode(msgspec.structs.replace(salted, key=salted.of(passphrase))).decode()
    try:
        replace_text(path, text)
    except OSError as error:
        raise Refused("storage", f"{path} cannot be written: {error.strerror}. Check the disk.") from None
    return PassphraseSet(hash_digest=digest(text), is_reset=is_reset)


class PassphraseCheck:
    """Tries are taken one at a time, and each wrong one doubles the wait for the next, whoever makes that."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = anyio.Lock()
        self._wrong_tries = 0
        self._not_before = 0.0

    async def require(self, passphrase: str, hash_digest: str | None, pid: int | None) -> None:
        stored = self._stored(hash_digest)
        async with self._turn:
            await anyio.sleep_until(self._not_before)
            # Not cancellable, so a caller cannot hang up to keep a wrong try from counting.
            if hmac.compare_digest(await to_thread.run_sync(stored.of, passphrase), stored.key):
                self._wrong_tries = 0
                return
            delay_s = min(2**self._wrong_tries, _DELAY_S_MAX)
            self._wrong_tries, self._not_before = self._wrong_tries + 1, anyio.current_time() + delay_s
            log.warning("wrong_passphrase", pid=pid, in_a_row=self._wrong_tries, next_try_in_s=delay_s)
        raise Refused("unauthorized", f"That is not the passphrase. Have you forgotten it? {_RESET}")

    def _stored(self, hash_digest: str | None) -> _Hash:
        if hash_digest is None:
            raise Refused("forbidden", "No passphrase has been chosen yet. Run `verdictd login` in your own terminal.")
        text = self._path.read_text(errors="replace") if self._path.is_file() else ""
        if digest(text) != hash_digest:
            raise Refused("forbidden", f"{self._path} is missing, or is not the file that the journal names. {_RESET}")
        return msgspec.json.decode(text, type=_Hash)
