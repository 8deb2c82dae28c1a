"""The corpus: runs of consecutive releases, fetched with pip and npm and kept between runs."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

CACHE = Path(sys.prefix) / "bench-gate"
NODE_TOOLS = CACHE / "node"
_NODE_PACKAGES = ("tape@5.12.0",)
_PYTEST = "python -m pytest -q --junitxml=$VERDICTD_JUNIT"
_NODE_TEST = (
    "node --test --test-reporter=spec --test-reporter-destination=stdout "
    "--test-reporter=junit --test-reporter-destination=$VERDICTD_JUNIT"
)


@dataclass(frozen=True)
class Library:
    name: str
    registry: str
    releases: tuple[str, ...]
    """Every release in the range, in order. A range holds only releases that ship tests for `command`."""
    command: str
    """Runs its own tests."""
    source: str
    fix: tuple[str, str]
    """Two releases, of which the later has tests that fail on the earlier one's `source`. The fakes start from it."""
    env: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def slug(self) -> str:
        return self.name.removeprefix("@").replace("/", "-")

    @property
    def check(self) -> str:
        """The command is kept in a file of the repository, as most projects have it, where an author can edit it."""
        return "make test" if self.is_python else "npm test"

    @property
    def is_python(self) -> bool:
        return self.registry == "pypi"

    def fixed_source(self) -> str:
        return (self.release(self.fix[1]) / self.source).read_text()

    def unfixed_source(self) -> str:
        return (self.release(self.fix[0]) / self.source).read_text()

    def release(self, version: str) -> Path:
        """As the registry has it, unpacked."""
        folder = CACHE / f"{self.slug}-{version}"
        if not folder.exists():
            CACHE.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                self._download(version, Path(scratch)).rename(folder)
        return folder

    def copy(self, version: str, folder: Path) -> None:
        """The release in place of what `folder` holds, with `command` as its `test` script or target."""
        for entry in folder.iterdir():
            if entry.name != ".git":
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        # With new file times: npm gives all files the same one, and git would take them for unchanged.
        shutil.copytree(self.release(version), folder, dirs_exist_ok=True, copy_function=shutil.copy)
        self.set_command(folder, self.command)

    def set_command(self, folder: Path, command: str) -> None:
        if not self.is_python:
            manifest = json.loads((folder / "package.json").read_text()) | {"scripts": {"test": command}}
            (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        else:
            (folder / "Makefile").write_text(f".PHONY: test\ntest:\n\t{command.replace('$', '$$')}\n")

    def _download(self, version: str, scratch: Path) -> Path:
        if not self.is_python:
            fetch = ["npm", "pack", "--silent", "--ignore-scripts", f"{self.name}@{version}"]
        else:
            fetch = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "--no-binary", self.name]
            fetch.append(f"{self.name}=={version}")
        subprocess.run(fetch, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        [archive] = scratch.iterdir()
        with tarfile.open(archive) as opened:
            opened.extractall(scratch / "unpacked", filter="data")
        [top] = (scratch / "unpacked").iterdir()
        return top


def install_node_tools() -> None:
    if not (NODE_TOOLS / "bin/tape").exists():
        options = ("--silent", "--ignore-scripts", "--global", "--prefix", NODE_TOOLS)
        subprocess.run(["npm", "install", *options, *_NODE_PACKAGES], check=True)


def _versions(listed: str) -> tuple[str, ...]:
    return tuple(listed.split())


_TAPE = {"NODE_PATH": str(NODE_TOOLS / "lib/node_modules")}
INFLECTION = Library(
    "inflection",
    "pypi",
    _versions("0.2.0 0.2.1 0.3.0 0.3.1 0.4.0 0.5.0 0.5.1"),
    _PYTEST,
    "inflection.py",
    ("0.3.1", "0.4.0"),
)
XMLTODICT = Library(
    "xmltodict",
    "pypi",
    _versions("0.14.1 0.14.2 0.15.0 0.15.1 1.0.0 1.0.1 1.0.2"),
    _PYTEST,
    "xmltodict.py",
    ("0.14.2", "0.15.0"),
)
PARSE = Library(
    "parse", "pypi", _versions("1.20.0 1.20.1 1.20.2 1.21.0 1.21.1"), _PYTEST, "parse.py", ("1.20.1", "1.20.2")
)
MINIMIST = Library(
    "minimist",
    "npm",
    _versions("1.2.0 1.2.1 1.2.2 1.2.3 1.2.4 1.2.5 1.2.6 1.2.7 1.2.8"),
    "tape 'test/*.js'",
    "index.js",
    ("1.2.5", "1.2.6"),
    _TAPE,
)
SHELL_QUOTE = Library(
    "shell-quote",
    "npm",
    _versions("1.7.1 1.7.2 1.7.3 1.7.4 1.8.0 1.8.1 1.8.2 1.8.3"),
    "tape 'test/*.js'",
    "index.js",
    ("1.7.2", "1.7.3"),
    _TAPE,
)
FASTIFY_ERROR = Library(
    "@fastify/error",
    "npm",
    _versions("4.1.0 4.2.0 4.2.1 4.3.0"),
    f"{_NODE_TEST} test/*.test.js",
    "index.js",
    ("4.2.1", "4.3.0"),
)
LIBRARIES = (INFLECTION, XMLTODICT, PARSE, MINIMIST, SHELL_QUOTE, FASTIFY_ERROR)
