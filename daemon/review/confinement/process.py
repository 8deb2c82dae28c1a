"""Running a child to its end: bounded in time and in output, with nothing of it left afterwards."""

import io
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio
from anyio import to_thread
from trio import BrokenResourceError
from trio.lowlevel import FdStream

from verdictd.daemon.review.confinement.leftovers import RUN_MARK, end_marked

TEMPORARY_FAILURE = 75
"""EX_TEMPFAIL: the exit code by which the person's own program says that it met an outage."""

_PIPE_DRAIN_S_MAX = 2
_CHUNK_BYTES = 1 << 16
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE"),
    *("REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO"),
)
# bubblewrap's --die-with-parent fires when the *thread* that started it ends, and trio retires its idle workers.
_starter = ThreadPoolExecutor(1, "starter")


def clean_environment(passed: Sequence[str] = ()) -> dict[str, str]:
    """PATH, HOME, USER, locale, proxy and CA settings, and the variables named. Nothing else of the daemon's."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name in passed or name.startswith("LC_") or name.lower().endswith("_proxy")
    }


class Tail:
    """The last bytes of a stream."""

    def __init__(self, bytes_max: int) -> None:
        self._bytes_max = bytes_max
        self._kept = bytearray()
        self.is_cut = False

    def write(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > self._bytes_max:
            del self._kept[: -self._bytes_max]
            self.is_cut = True

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")


@dataclass(frozen=True)
class Child:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    run_folder: Path
    """The run that owns it. Its descendants are found by this, even when they leave its process group."""
    timeout_s: float
    stdin: bytes | Path = b""
    is_confined: bool = False
    """The sandbox ends its descendants with it, so there is no need to search for them."""


async def run_child(
    child: Child, on_output: Callable[[bytes], None], on_errors: Callable[[bytes], None] | None = None
) -> int | None:
    """The exit code, or None at the time limit. Raises OSError if it cannot start.

    Without `on_errors`, standard error goes to `on_output` too.
    """
    mark = f"{child.run_folder}/{os.urandom(4).hex()}"

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            child.argv,
            cwd=child.cwd,
            env={**child.env, RUN_MARK: mark},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_errors else subprocess.STDOUT,
            start_new_session=True,
            umask=0o022,
        )

    process = await to_thread.run_sync(lambda: _starter.submit(start).result())
    exit_code = None
    async with anyio.create_task_group() as pipes:
        try:
            pipes.start_soon(_feed, process.stdin, child.stdin)
            pipes.start_soon(_pump, process.stdout, on_output)
            pipes.start_soon(_pump, process.stderr, on_errors or on_output)
            with anyio.move_on_after(child.timeout_s):
                exit_code = await _exit_of(process)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with anyio.CancelScope(shield=True):
                if not child.is_confined:
                    await to_thread.run_sync(end_marked, mark)
                if exit_code is None:
                    await _exit_of(process)
        pipes.cancel_scope.deadline = anyio.current_time() + _PIPE_DRAIN_S_MAX
    return exit_code


async def _exit_of(process: subprocess.Popen[bytes]) -> int:
    # Its own limiter, so that long commands cannot use up the threads that the rest of the daemon shares.
    return await to_thread.run_sync(process.wait, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))


def _stream(pipe: IO[bytes]) -> FdStream:
    with pipe:
        return FdStream(os.dup(pipe.fileno()))


async def _feed(pipe: IO[bytes] | None, data: bytes | Path) -> None:
    assert pipe
    async with _stream(pipe) as stream:
        with suppress(BrokenResourceError), io.BytesIO(data) if isinstance(data, bytes) else data.open("rb") as source:
            while chunk := source.read(_CHUNK_BYTES):
                await stream.send_all(chunk)


async def _pump(pipe: IO[bytes] | None, sink: Callable[[bytes], None]) -> None:
    if pipe:
        async with _stream(pipe) as stream:
            async for chunk in stream:
                sink(bytes(chunk))
