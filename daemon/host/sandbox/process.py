"""Running a child to its end: bounded in time and in output, with nothing of it left afterwards."""

import io
import marshal
import os
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import anyio
import psutil
import trio
from anyio import to_thread
from trio import BrokenResourceError
from trio.lowlevel import FdStream

from verdictd.daemon.host.sandbox import reaper
from verdictd.daemon.host.sandbox.caps import CapWatch
from verdictd.daemon.host.sandbox.confinement import Confinement, confine
from verdictd.daemon.host.sandbox.network import Uplink

TEMPORARY_FAILURE = 75
"""EX_TEMPFAIL: the exit code by which the person's own program says that it met an outage."""

_PIPE_DRAIN_S_MAX = 2
_CHUNK_BYTES = 1 << 16
_PSUTIL_FOLDER = str(Path(psutil.__file__).parents[1])


@dataclass(frozen=True)
class Child:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    timeout_s: float
    stdin: bytes | Path = b""
    confinement: Confinement | None = None


async def run_child(
    child: Child, on_output: Callable[[bytes], None], on_errors: Callable[[bytes], None] | None = None
) -> int | None:
    """Give the exit code, or None at the time limit. Without `on_errors`, standard error goes to `on_output`.

    Raises OSError if it cannot start. A confined one can also raise `OverCap`, or `NoRoom` if the disk is at fault.
    """
    if (confinement := child.confinement) is None:
        return await _run(child, on_output, on_errors)
    watch = CapWatch(confinement.caps, [*confinement.writable, confinement.temp])
    with Uplink(confinement) as uplink:
        argv = await to_thread.run_sync(lambda: confine(watch.limited(child.argv), confinement, uplink.prepare()))
        companions = (watch.until_passed, uplink.serve)
        exit_code = await _run(replace(child, argv=argv), on_output, on_errors, uplink.passed_on, companions)
    await to_thread.run_sync(watch.settle, exit_code)
    if uplink.failure:
        raise OSError(uplink.failure)
    return exit_code


async def _run(
    child: Child,
    on_output: Callable[[bytes], None],
    on_errors: Callable[[bytes], None] | None,
    passed_on: Sequence[int] = (),
    companions: Sequence[Callable[[int], Awaitable[None]]] = (),
) -> int | None:
    """Each companion runs beside the child with its reaper's pid, and ends the child by returning."""
    ours, theirs = socket.socketpair()
    descriptors = [theirs.fileno(), *passed_on]
    said = b""

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, *map(str, descriptors)],
            cwd=child.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_errors else subprocess.STDOUT,
            pass_fds=descriptors,
            start_new_session=True,
            umask=0o022,
        )

    async def accompany(companion: Callable[[int], Awaitable[None]]) -> None:
        await companion(process.pid)
        running.cancel_scope.cancel()

    with trio.socket.from_stdlib_socket(ours) as line:
        with theirs:
            process = await to_thread.run_sync(start)
        async with anyio.create_task_group() as pipes:
            try:
                pipes.start_soon(_feed, process.stdin, child.stdin)
                pipes.start_soon(_pump, process.stdout, on_output)
                pipes.start_soon(_pump, process.stderr, on_errors or on_output)
                async with anyio.create_task_group() as running:
                    running.cancel_scope.deadline = anyio.current_time() + child.timeout_s
                    for companion in companions:
                        running.start_soon(accompany, companion)
                    with suppress(BrokenResourceError, ConnectionError):
                        order = marshal.dumps((list(child.argv), dict(child.env), _PSUTIL_FOLDER))
                        await trio.SocketStream(line).send_all(order)
                        said = await line.recv(_CHUNK_BYTES)
                    said = said or b"lost"
                    running.cancel_scope.cancel()
            finally:
                line.close()
                with anyio.CancelScope(shield=True):
                    # Its own limiter, so that it never waits for the threads that the rest of the daemon shares.
                    await to_thread.run_sync(process.wait, limiter=anyio.CapacityLimiter(1))
            pipes.cancel_scope.deadline = anyio.current_time() + _PIPE_DRAIN_S_MAX
    match said.split():
        case [b"error", number, *_]:
            raise OSError(int(number), os.strerror(int(number)), child.argv[0])
        case [b"exit", code]:
            return int(code)
    return process.returncode if said else None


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
