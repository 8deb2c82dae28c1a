"""The network for a sandbox on Linux: the internet and the ports that config.toml names, and no more of this machine.

The sandbox keeps a network namespace of its own, so the machine's loopback and abstract sockets do not exist in it.
slirp4netns carries its other traffic. A proxy could too, but only for the tools that honour one.
"""

import fcntl
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import anyio
import trio
from anyio import to_thread
from anyio.abc import ByteStream, SocketListener

from verdictd.daemon.host.sandbox import port_opener
from verdictd.daemon.host.sandbox.confinement import Confinement

# Link-local, so that it hides no address of a real network. slirp4netns answers DNS at the third.
_SUBNET, _NAME_SERVER = "169.254.77.0/24", "169.254.77.3"
_RESOLVER = Path("/etc/resolv.conf")
_NS_GET_USERNS = 0xB701
_START_S_MAX = 30
_CONNECTIONS_PER_PORT_MAX = 128
_LOOPBACK_PORT = re.compile(r"(?:^|[/@\s])(?:localhost|127(?:\.\d+){3}|\[::1\]):(\d{1,5})\b")


def network_problem() -> str | None:
    """Say why no sandbox can have the network on this machine, and how to fix that."""
    if sys.platform == "darwin":
        return None
    if shutil.which("slirp4netns") is None:
        return "The sandbox gets its network from slirp4netns, which is not on the daemon's PATH. Install that package."
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return "The sandbox's network needs /dev/net/tun. In a container, add `--device /dev/net/tun`."
    return None


def port_advice(settings: Iterable[str], host_ports: Collection[int]) -> str:
    ports = sorted({int(port) for text in settings for port in _LOOPBACK_PORT.findall(text)} - set(host_ports))
    return (
        f"Your settings name ports of this machine. To reach them, add {ports} to `host_ports` in config.toml."
        * bool(ports)
    )


class Uplink:
    """For one command. bubblewrap holds that back until `serve` has connected its namespace."""

    def __init__(self, confinement: Confinement) -> None:
        self._ports = set(confinement.host_ports)
        self._is_needed = confinement.network and sys.platform == "linux"
        self._open = ExitStack()
        self.passed_on: list[int] = []
        self.failure: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def prepare(self) -> list[str]:
        """Give bubblewrap's options for the network. It works on files, so call it in a worker thread."""
        if not self._is_needed:
            return []
        if problem := network_problem():
            raise OSError(problem)
        (self._info, info), (block, self._go) = self._pipe(), self._pipe()
        options, self.passed_on = ["--info-fd", str(info), "--block-fd", str(block)], [info, block]
        if _RESOLVER.exists():
            self.passed_on.append(resolver := self._nameless_file())
            os.pwrite(resolver, _resolver_settings().encode(), 0)
            options += ["--ro-bind-data", str(resolver), str(_RESOLVER.resolve())]
        return options

    async def serve(self, _pid: int) -> None:
        """It returns only if the network cannot be set up, and `failure` then says why."""
        if not self._is_needed:
            await anyio.sleep_forever()
        try:
            with anyio.fail_after(_START_S_MAX):
                namespaces = await self._namespaces()
                await self._start_slirp(*namespaces)
                listeners = await to_thread.run_sync(self._listen, *namespaces) if self._ports else []
        except OSError as error:
            self.failure = f"The sandbox's network does not start: {str(error) or 'it took too long'}"
            return
        os.write(self._go, b".")
        async with anyio.create_task_group() as group:
            for listener in listeners:
                group.start_soon(_forward, listener)
        await anyio.sleep_forever()

    async def _namespaces(self) -> tuple[int, int]:
        """Open the sandbox's namespaces as descriptors, since bubblewrap moves on to another user namespace."""
        info = b""
        while not info.rstrip().endswith(b"}"):
            await trio.lowlevel.wait_readable(self._info)
            info += os.read(self._info, 4096)
        folder = Path(f"/proc/{json.loads(info)['child-pid']}")
        network = self._keep(os.open(folder / "ns/net", os.O_RDONLY))
        # bubblewrap fails if the loopback was raised before it got to that, and nothing tells when it has.
        while b"127.0.0.1" not in (folder / "net/fib_trie").read_bytes():  # noqa: ASYNC110
            await anyio.sleep(0.001)
        return self._keep(fcntl.ioctl(network, _NS_GET_USERNS)), network

    async def _start_slirp(self, user: int, network: int) -> None:
        """It ends when its `--exit-fd` is closed, so also with a daemon that was killed."""
        (ready, readied), (lifeline, _) = self._pipe(), self._pipe()
        argv = [
            *("slirp4netns", "--configure", "--mtu=65520", f"--cidr={_SUBNET}", "--disable-host-loopback"),
            *("--enable-seccomp", f"--ready-fd={readied}", f"--exit-fd={lifeline}", "--netns-type=path"),
            *(f"--userns-path=/proc/self/fd/{user}", f"/proc/self/fd/{network}", "tap0"),
        ]
        descriptors = [user, network, readied, lifeline]

        def start() -> int:
            said = self._nameless_file()
            slirp = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=said, stderr=said, pass_fds=descriptors, start_new_session=True
            )
            self._open.callback(slirp.wait)
            self._open.callback(slirp.kill)
            return said

        said = await to_thread.run_sync(start)
        os.dup2(said, readied, inheritable=False)  # With our end closed, a slirp4netns that fails closes the pipe.
        await trio.lowlevel.wait_readable(ready)
        if not os.read(ready, 1):
            raise OSError(os.pread(said, 1000, 0).decode(errors="replace").strip())

    def _listen(self, user: int, network: int) -> list[socket.socket]:
        ours, theirs = socket.socketpair()
        argv = [sys.executable, "-I", "-S", port_opener.__file__, *map(str, (user, network, *self._ports))]
        with ours, theirs:
            done = subprocess.run(
                argv, stdin=theirs.fileno(), stderr=subprocess.PIPE, text=True, pass_fds=[user, network]
            )
            if done.returncode:
                raise OSError(done.stderr.strip()[-300:])
            descriptors = socket.recv_fds(ours, 1, 2 * len(self._ports), socket.MSG_CMSG_CLOEXEC)[1]
        return [self._open.enter_context(socket.socket(fileno=each)) for each in descriptors]

    def _pipe(self) -> tuple[int, int]:
        reading, writing = map(self._keep, os.pipe())
        return reading, writing

    def _nameless_file(self) -> int:
        """Portable builds of Python lack `os.memfd_create`."""
        return self._open.enter_context(TemporaryFile()).fileno()

    def _keep(self, descriptor: int) -> int:
        self._open.callback(os.close, descriptor)
        return descriptor


def _resolver_settings() -> str:
    """Give the machine's resolv.conf, with slirp4netns in place of name servers that are out of reach."""

    def reachable(server: re.Match[str]) -> str:
        with suppress(ValueError):
            if not IPv4Address(server[1]).is_loopback:
                return server[0]
        return f"nameserver {_NAME_SERVER}"

    return re.sub(r"^nameserver\s+(\S+)", reachable, _RESOLVER.read_text(errors="replace"), flags=re.MULTILINE)


async def _forward(listening: socket.socket) -> None:
    """Connect each caller to the same port of this machine."""
    port, places = listening.getsockname()[1], anyio.Semaphore(_CONNECTIONS_PER_PORT_MAX)

    async def connect(inside: ByteStream) -> None:
        with suppress(OSError):
            async with inside, await anyio.connect_tcp("localhost", port) as outside, anyio.create_task_group() as both:
                both.start_soon(_carry, inside, outside)
                both.start_soon(_carry, outside, inside)
        places.release()

    async with await SocketListener.from_socket(listening.dup()) as listener, anyio.create_task_group() as group:
        while True:
            await places.acquire()  # Or a sandbox could use up the daemon's descriptors.
            try:
                group.start_soon(connect, await listener.accept())
            except OSError, anyio.BrokenResourceError:
                places.release()


async def _carry(source: ByteStream, sink: ByteStream) -> None:
    ended = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)
    with suppress(*ended):
        async for chunk in source:
            await sink.send(chunk)
    with suppress(*ended):
        await sink.send_eof()
