"""Calling git. These calls block, so the daemon makes them on a worker thread."""

import builtins
import os
import subprocess
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

_TIMEOUT_S = 600
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME")
# No command used here reaches a hook or a filter. These are the remaining ways for a repository to run a program.
_RUN_NOTHING = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
DURABLE = ("-c", "core.fsync=pack,pack-metadata,reference")
SUBMODULE_MODE = "160000"
_group: list[subprocess.Popen[bytes]] = []


def end_git_with_this_process() -> None:
    """From now on git runs in a process group that ends when this process does, however that ends.

    The next daemon takes the lock files in a store for stale, so no git of this one may still be at work there.
    """
    _group.append(subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0))


class GitError(Exception):
    def __init__(self, message: str, output: bytes = b"") -> None:
        super().__init__(message)
        self.output = output


class Git:
    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None, options: tuple[str, ...] = ()) -> None:
        self.cwd = cwd
        self.env = dict(env or {})
        self._options = options

    def bytes(self, *arguments: str, stdin: bytes = b"", into: BinaryIO | None = None) -> bytes:
        """Run git and give its output, unless that goes `into` a file."""
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            done = subprocess.run(
                ["git", *_RUN_NOTHING, *self._options, *arguments],
                cwd=self.cwd,
                env=inherited | _ENVIRONMENT | self.env,
                input=stdin,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=_TIMEOUT_S,
                umask=0o022,
                process_group=_group[0].pid if _group else None,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git could not run in {self.cwd}: {error}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-1000:]
            raise GitError(f"git {arguments[0]}: {said}", done.stdout or b"")
        return done.stdout or b""

    def beginning(self, *arguments: str, size: int) -> builtins.bytes:
        """Read the beginning of an output that can be larger than memory. git ends when it finds the pipe closed."""
        reading, writing = os.pipe()

        def write() -> None:
            with open(writing, "wb") as pipe:
                self.bytes(*arguments, into=pipe)

        with ThreadPoolExecutor(1) as pool, open(reading, "rb") as pipe:
            written = pool.submit(write)
            output = pipe.read(size)
        if len(output) < size:
            written.result()
        return output

    def text(self, *arguments: str, stdin: str = "") -> str:
        return os.fsdecode(self.bytes(*arguments, stdin=os.fsencode(stdin))).removesuffix("\n")

    def fields(self, *arguments: str, stdin: Iterable[str] = ()) -> list[str]:
        """Run a command that was given `-z`, and split its output."""
        given = os.fsencode("".join(f"{field}\0" for field in stdin))
        return os.fsdecode(self.bytes(*arguments, stdin=given)).split("\0")[:-1]

    def pairs(self, *arguments: str) -> list[tuple[str, str]]:
        """Run a diff that was given `-z`, and give each change with its path."""
        fields = self.fields(*arguments)
        return list(zip(fields[::2], fields[1::2], strict=True))

    def changed_files(self, before: str, after: str) -> dict[str, str]:
        """Give each changed path with git's letter for it: A, M, D or T."""
        pairs = self.pairs("diff-tree", "-r", "-z", "--name-status", before, after)
        return {path: change for change, path in pairs}

    def update_index(self, entries: Collection[str], *options: str) -> None:
        if entries:
            self.fields("update-index", "-z", *options, stdin=entries)

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        """Give the size of each of these objects that exists."""
        rows = self.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin="\n".join(objects))
        return {name: int(size) for name, size in map(str.split, rows.splitlines()) if size.isdigit()}

    def attempt(self, *arguments: str) -> str | None:
        """Run a command whose failure is an answer, such as an unknown revision."""
        try:
            return self.text(*arguments)
        except GitError:
            return None


def printable(path: str) -> str:
    """Give a file's name as text that can be stored, even if it is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
