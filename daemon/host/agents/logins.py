"""Lending the person's login to a run of an agent CLI, in a way that cannot harm it.

A refresh token works once, so two copies of it log each other out. A run therefore gets none: only a copy of the
access token, which is kept current. When that is about to end, the CLI itself refreshes the person's own login, outside
the run and by its own locks, just as it does for the person. Nothing is ever written back.
"""

import os
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import anyio
import structlog
from anyio import to_thread

from verdictd.daemon.host.agents.base import AgentCli, Failure, Start, fenced_folder
from verdictd.daemon.host.agents.settings import json_object
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.secrets.hiding import Secret, Secrets
from verdictd.daemon.host.secrets.values import is_secret_name, secret, settings_in

_LOOK_EVERY_S = 0.25
_REFRESH_S_MAX = 120
_REFRESH_AGAIN_S = 60
_KEY_CHARS_MIN = 16  # A shorter one is a placeholder for a local model, and may well be a word in the code.
_turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
_tried_at: dict[tuple[str, float], float] = {}
log = structlog.get_logger()


class LentLogin:
    """Its methods block."""

    def __init__(self, cli: AgentCli, start: Start, secrets: Secrets) -> None:
        self._cli, self._start, self._secrets = cli, start, secrets
        self._copied: dict[str, bytes] = {}
        self._first_expiry: float | None = None

    def begin(self) -> None:
        self.keep_current()
        self._first_expiry = expiry if (expiry := self._expiry()) and expiry > time.time() else None

    def keep_current(self) -> None:
        if self._is_due():
            self._refresh()
        for place, file in self._cli.login_files(self._start.env).items():
            with suppress(OSError):
                lent = self._cli.lendable(file.read_bytes())
                if lent and lent != self._copied.get(place):
                    self._secrets.add(keys_in(settings_in(lent.decode(errors="replace")), self._cli.name))
                    _put(self._start.own_home, place, lent)
                    self._copied[place] = lent

    def weigh(self, failure: Failure) -> Failure:
        """A token that ended under the run says nothing about the login, and the next run gets a new one."""
        first = self._first_expiry
        if first and (first < time.time() or first != self._expiry()):
            return Failure("outage", f"its access token ended during the run. {failure.message}")
        return failure

    def _expiry(self) -> float | None:
        for file in self._cli.login_files(self._start.env).values():
            with suppress(OSError, SetupError):
                return self._cli.expires_at(json_object(file.read_bytes()), self._start)
        return None

    def _is_due(self) -> bool:
        expiry = self._expiry()
        return expiry is not None and expiry - time.time() < self._cli.refreshes_ahead_s

    def _refresh(self) -> None:
        """Have the CLI refresh the login. That outlives the run, since ending it before the save would log out."""
        with (
            _turns[self._cli.name],
            tempfile.TemporaryDirectory(prefix="verdictd-", ignore_cleanup_errors=True) as name,
        ):
            attempt, now = (self._cli.name, self._expiry() or 0), time.monotonic()
            if not self._is_due() or now - _tried_at.get(attempt, now - _REFRESH_AGAIN_S) < _REFRESH_AGAIN_S:
                return
            _tried_at[attempt] = now
            (own_home := Path(name, "home")).mkdir()
            with suppress(SetupError, OSError, subprocess.TimeoutExpired):
                env = {**self._start.env, "TMPDIR": name}
                launch = self._cli.as_refresher(replace(self._start, env=env, own_home=own_home))
                nothing = subprocess.DEVNULL
                subprocess.run(
                    launch.argv,
                    env=launch.env,
                    cwd=fenced_folder(Path(name, "fence")),
                    stdin=nothing,
                    stdout=nothing,
                    stderr=nothing,
                    start_new_session=True,
                    timeout=_REFRESH_S_MAX,
                )
            log.info("login_refresh", cli=self._cli.name, worked=not self._is_due())


@asynccontextmanager
async def lend_login(cli: AgentCli, start: Start, secrets: Secrets) -> AsyncIterator[LentLogin]:
    """Lend the login for the length of a run in `start.own_home`. Each lent token is added to `secrets`."""
    login, raised = LentLogin(cli, start, secrets), None

    async def follow() -> None:
        while True:
            await anyio.sleep(_LOOK_EVERY_S)
            await to_thread.run_sync(login.keep_current)

    await to_thread.run_sync(login.begin)
    async with anyio.create_task_group() as group:
        group.start_soon(follow)
        try:
            yield login
        except Exception as error:  # Its callers catch it by its type, which a task group would hide.
            raised = error
        group.cancel_scope.cancel()
    if raised:
        raise raised


def keys_in(settings: Iterable[tuple[str, str]], owner: str) -> Iterator[Secret]:
    for name, value in settings:
        if (is_secret_name(name) or name in ("access", "refresh")) and len(value) >= _KEY_CHARS_MIN:
            yield from secret(value, f"the login of {owner}")


def _put(own_home: Path, place: str, content: bytes) -> None:
    """Write a file in one step and through no link, since an executor can write to that folder."""
    folder, name = os.path.split(place)
    (own_home / folder).mkdir(exist_ok=True)
    opened = os.open(own_home / folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        draft = f".{os.urandom(8).hex()}"
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600, dir_fd=opened)) as file:
            file.write(content)
        os.rename(draft, name, src_dir_fd=opened, dst_dir_fd=opened)
    finally:
        os.close(opened)
