"""What later reviews of a project reuse: results on a base, downloaded packages, and the base's build.

Only runs on a base write here, and every checkout gets a copy of its own, so work under review reaches no other run.
"""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from verdictd.daemon.host.disk import room_in
from verdictd.daemon.host.files import copy_new, find, is_direct, keep_newest, remove_tree
from verdictd.protocol.review.observation import Observation

_KEYS_KEPT_MAX = 3
_RESULTS_MAX = 200
# The machine changes under a cached result: a tool is upgraded, a certificate in a fixture expires.
_RESULT_AGE_S_MAX = 24 * 3600
_turns: dict[Path, threading.Lock] = {}


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class FolderCache:
    """Copies of some folders, kept under one key."""

    def __init__(self, path: Path, globs: Iterable[str]) -> None:
        self._path, self._globs = path, tuple(globs)
        self._turn = _turns.setdefault(path.parent, threading.Lock())

    @property
    def is_missing(self) -> bool:
        return bool(self._globs) and not self._path.exists()

    def fill_from(self, folder: Path) -> None:
        with self._turn:
            if not self.is_missing:
                return
            self._path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = Path(tempfile.mkdtemp(dir=self._path.parent))
            try:
                self._copy(folder, unfinished)
                unfinished.rename(self._path)
            except OSError:  # Such as a file that cannot be read. The review goes on without a cache.
                remove_tree(unfinished)
            keep_newest(self._path.parent, _KEYS_KEPT_MAX)

    def discard(self) -> None:
        with self._turn, suppress(FileNotFoundError):
            # Renamed first, so that a daemon killed here leaves no half of it to be used.
            remove_tree(self._path.rename(self._path.with_name(f"discarded-{os.urandom(4).hex()}")))

    def copy_to(self, folder: Path) -> bool:
        with self._turn:
            if not (self._globs and self._path.exists()):
                return False
            os.utime(self._path)
            self._copy(self._path, folder)
            return True

    def _copy(self, source: Path, target: Path) -> None:
        for path in (path for glob in self._globs for path in find(source, glob)):
            copy = target / path.relative_to(source)
            # A virtual environment names the checkout that it was made in, and would import the base's code.
            if is_direct(path) and is_direct(copy) and not os.path.lexists(path / "pyvenv.cfg"):
                copy_new(path, copy)


class Results:
    """What the last of some commands showed on a base."""

    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key = folder, key

    def get(self, commands: tuple[str, ...]) -> Observation | None:
        path = self._folder / key_of(self._key, commands)
        with suppress(OSError, msgspec.DecodeError):
            if time.time() - path.stat().st_mtime < _RESULT_AGE_S_MAX:
                return msgspec.json.decode(path.read_bytes(), type=Observation)
        return None

    def put(self, commands: tuple[str, ...], seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with room_in(self._folder):  # A failure that a full disk caused would excuse the same one in later work.
            (self._folder / key_of(self._key, commands)).write_bytes(msgspec.json.encode(seen))
        keep_newest(self._folder, _RESULTS_MAX)
