"""Python: pip, uv and pytest."""

import configparser
import fnmatch
import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomli_w

from verdictd.daemon.host.ecosystems.base import JUNIT, Committed, Ecosystem, Recipe, is_needed, needed_part

_PYTEST = f"pytest -q --junitxml={JUNIT}"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((test|dev)[-_])?requirements([-_/](base|tests?|testing|dev))?\.txt")

_PIP = "index-url extra-index-url find-links no-index trusted-host cert proxy timeout default-timeout retries"
_UV = """
    index-url extra-index-url find-links no-index index-strategy native-tls system-certs allow-insecure-host
    exclude-newer python-install-mirror index.name index.url index.default index.explicit index.format
"""
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "py", "coverage", "nose2", "tox", "nox", "mypy", "ruff"}
_TOP_MODULE = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py|/__main__\.py)")


def _propose(files: Committed) -> Recipe | None:
    names = [path.rpartition("/")[2] for path in files.paths]
    if not (fnmatch.filter(names, "test_*.py") or fnmatch.filter(names, "*_test.py")):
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
    is_guess = not wanted
    wanted += [each for name in _for_tests(groups) for each in groups[name] if isinstance(each, str)]
    install = shlex.join([".venv/bin/pip", "install", "-q", *wanted, *([] if "pytest" in wanted else ["pytest"])])
    return Recipe("pip", ("python3 -m venv .venv", install), (f".venv/bin/python -m {_PYTEST}",), is_guess=is_guess)


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if name in _TEST_GROUPS]


def _pip(text: str) -> str:
    parser, lines = configparser.RawConfigParser(), []
    parser.read_string(text)
    for section in parser.sections():
        needed = (each for each in parser.items(section) if is_needed(each[0].replace("_", "-"), "", _PIP))
        lines += [f"[{section}]", *(f"{key} = {' '.join(value.split())}" for key, value in needed)]
    return "".join(f"{line}\n" for line in lines)


def _shared_imports(trees: Sequence[Path], programs: Sequence[Path]) -> dict[str, list[Path]]:
    """List the folders of the person's trees from which a Python in reach has something installed.

    That Python would import the person's files in place of the work's, so the checkout's must come first.
    """
    prefixes = [entry.parent for entry in (*map(Path, os.get_exec_path()), *programs)]
    prefixes += [version for prefix in prefixes for version in prefix.glob("versions/*")]
    prefixes += [tree / name for tree in trees for name in (".venv", "venv")]
    sites = [site for prefix in dict.fromkeys(prefixes) for site in prefix.glob("lib/python3*/*-packages")]
    found = (
        folder.relative_to(tree)
        for site in sites
        for folder in _installed_from(site)
        for tree in trees
        if folder.is_relative_to(tree)
    )
    return {"PYTHONPATH": list(dict.fromkeys(found))}


def _installed_from(site: Path) -> Iterator[Path]:
    for record in (*site.glob("*.pth"), *site.glob("*.dist-info/direct_url.json")):
        if not os.path.isfile(record):
            continue
        with suppress(OSError, ValueError, LookupError, TypeError):
            text = record.read_text(encoding="utf-8")
            if record.suffix == ".pth":
                yield from (Path(line) for line in text.splitlines() if line.startswith("/"))
            elif "dir_info" in (origin := json.loads(text)):
                folder = Path(unquote(urlsplit(origin["url"]).path))
                yield folder / "src" if (folder / "src").is_dir() else folder


def _shadows_a_module(path: str) -> bool:
    """`python -m pytest` imports from the current folder first."""
    match = _TOP_MODULE.fullmatch(path)
    return bool(match and match[1] != "test" and (match[1] in _RUNNER_MODULES or match[1] in sys.stdlib_module_names))


PYTHON = Ecosystem(
    propose=_propose,
    programs="python3 uv",
    code="*.py",
    runner_signs=(
        r"""PYTEST_[A-Z]|\b_pytest\b|\bSkipTest\b|^\s*(import|from) (pytest|unittest)\b|["'](pytest|unittest)["']""",
    ),
    runner_files="""conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py setup.cfg
        setup.py pyproject.toml uv.toml uv.lock poetry.lock Pipfile* *requirements*.txt .python-version .coveragerc
        mypy.ini .mypy.ini ruff.toml .ruff.toml .flake8 .pylintrc pyrightconfig.json sitecustomize* usercustomize*
        *.pth *.pyc entry_points.txt .venv venv check.py""",
    shadows_a_runner=_shadows_a_module,
    launchers="uv uvx poetry",
    interpreters=r"python[\d.]*",
    run_no_tests="ruff mypy pyright flake8 black",
    counts=(
        r"^Ran (?P<ran>\d{1,9}) tests? in ",
        r"(?:\(|, )(?:skipped|expected failures)=(?P<not_run>\d{1,9})",  # unittest counts these as run.
        r"(?P<ran>)\b(?:\d{1,9} (?:errors?|skipped|xfailed|deselected)|no tests ran) in \d",
    ),
    installed=".venv",
    byproducts="__pycache__/ .pytest_cache/",
    caches=".local/share/uv/python",
    installations=".local/share/uv/python .local/share/uv/tools .local/pipx .local/share/pipx",
    managers={"PYENV_ROOT": ".pyenv"},
    inherited="REQUESTS_CA_BUNDLE PIP_CERT",
    registry_variables="(PIP|UV)_(EXTRA_)?INDEX(_URL)? UV_(DEFAULT_INDEX|NATIVE_TLS|SYSTEM_CERTS) PIP_TRUSTED_HOST",
    registry_files={
        **dict.fromkeys((".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"), _pip),
        ".config/uv/uv.toml": lambda text: tomli_w.dumps(needed_part(tomllib.loads(text), _UV) or {}),
    },
    settings=".pip/*",
    import_paths=_shared_imports,
)
