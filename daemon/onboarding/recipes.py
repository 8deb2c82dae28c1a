"""Proposing setup and checks from what a repository has committed."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from verdictd.daemon.host.git.command import Git
from verdictd.daemon.host.home import SetupError

_JUNIT = '"$VERDICTD_JUNIT"'
_PYTEST = f"pytest -q --junitxml={_JUNIT}"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((test|dev)[-_])?requirements([-_/](base|tests?|testing|dev))?\.txt")


@dataclass(frozen=True)
class Recipe:
    tool: str
    setup: tuple[str, ...]
    checks: tuple[str, ...]
    keep: tuple[str, ...] = ()


class Committed:
    """The files of HEAD, which is all that a fresh checkout has."""

    def __init__(self, folder: Path) -> None:
        self._git = Git(folder)
        self.paths = set(self._git.fields("ls-tree", "-r", "-z", "--name-only", "HEAD"))

    def text(self, path: str) -> str:
        return (
            self._git.bytes("cat-file", "blob", f"HEAD:./{path}").decode("utf-8-sig", "replace")
            if path in self.paths
            else ""
        )

    def document(self, path: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        try:
            return dict(parse(self.text(path))) if path in self.paths else {}
        except (ValueError, TypeError) as error:
            raise SetupError(f"{path} at HEAD cannot be read: {error}. Fix it, or pass --check.") from None


def propose(folder: Path) -> list[Recipe]:
    files = Committed(folder)
    # `make test` mostly wraps one of the others, without its setup and its JUnit output.
    found = [find(files) for find in (_python, _node, _cargo, _go)]
    return [recipe for recipe in (found if any(found) else [_make(files)]) if recipe]


def _python(files: Committed) -> Recipe | None:
    names = [path.rpartition("/")[2] for path in files.paths]
    if not (matching(names, "test_*.py") or matching(names, "*_test.py")):
        return None
    pyproject = files.document("pyproject.toml", tomllib.loads)
    extras = _for_tests(pyproject.get("project", {}).get("optional-dependencies", {}))
    groups = pyproject.get("dependency-groups", {})
    if "uv.lock" in files.paths:
        options = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in _for_tests(groups))]
        add_pytest = () if 'name = "pytest"' in files.text("uv.lock") else ("uv pip install pytest",)
        return Recipe(
            "uv", (shlex.join(["uv", "sync", *options]), *add_pytest), (f"uv run --no-sync python -m {_PYTEST}",)
        )
    wanted = [word for path in sorted(filter(_REQUIREMENTS.fullmatch, files.paths)) for word in ("-r", path)]
    if "setup.py" in files.paths or pyproject.keys() & {"project", "build-system"}:
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    if not wanted and files.paths & {"package.json", "Cargo.toml", "go.mod"}:
        return None  # A stray script in a project of another language.
    wanted += [each for name in _for_tests(groups) for each in groups[name] if isinstance(each, str)]
    install = shlex.join([".venv/bin/pip", "install", "-q", *wanted, *([] if "pytest" in wanted else ["pytest"])])
    return Recipe("pip", ("python3 -m venv .venv", install), (f".venv/bin/python -m {_PYTEST}",))


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if name in _TEST_GROUPS]


def _node(files: Committed) -> Recipe | None:
    package = files.document("package.json", json.loads)
    scripts = package.get("scripts") or {}
    script = scripts.get("test", "")
    if not script or "no test specified" in script:
        return None
    if "pnpm-lock.yaml" in files.paths:
        tool, setup, check, with_options = "pnpm", "pnpm install --frozen-lockfile", "pnpm test", "pnpm test"
    else:
        tool, check, with_options = "npm", "npm test", "npm test --"
        setup = "npm ci" if "package-lock.json" in files.paths else "npm install --no-package-lock"
    last = script.split("&&")[-1].split()  # Added options go to the script's last command.
    if last[:1] == ["vitest"]:
        check = f"{with_options} --reporter=default --reporter=junit --outputFile.junit={_JUNIT}"
    elif last[:1] == ["jest"] and "jest-junit" in package.get("devDependencies", {}):
        check = f"JEST_JUNIT_OUTPUT_FILE={_JUNIT} {with_options} --reporters=default --reporters=jest-junit"
    elif last[:2] == ["node", "--test"] and "--test-reporter" not in script:
        reporters = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit"
        reporters += f" --test-reporter-destination={_JUNIT}"
        if last == ["node", "--test"]:
            check = f"{with_options} {reporters}"
        elif last == script.split() and "pretest" not in scripts:  # node takes no options after a file's name.
            check = " ".join([*last[:2], reporters, *last[2:]])
    return Recipe(tool, (setup,), (check,))


def _cargo(files: Committed) -> Recipe | None:
    if "Cargo.toml" not in files.paths:
        return None
    return Recipe("cargo", ("cargo fetch",), ("cargo test --workspace --no-fail-fast --offline",), keep=("target",))


def _go(files: Committed) -> Recipe | None:
    return Recipe("go", ("go mod download",), ("go test ./...",)) if "go.mod" in files.paths else None


def _make(files: Committed) -> Recipe | None:
    makefile = files.text("GNUmakefile") or files.text("makefile") or files.text("Makefile")
    for target in ("test", "check"):
        if re.search(rf"^{target}\s*:(?!=)", makefile, re.MULTILINE):
            return Recipe("make", (), (f"make {target}",))
    return None
