"""The record that describes a toolchain, and helpers for filling one in."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verdictd.daemon.host.home import SetupError
from verdictd.protocol.globs import name_pattern

JUNIT = '"$VERDICTD_JUNIT"'

STABLE_HOME = Path("/verdictd-home")
"""Under bubblewrap, a name for the private HOME that is the same in every run."""

# It holds no secret, and `setup_env` can fill it.
_FROM_THE_ENVIRONMENT = re.compile(r"""["']?\$\{\w+\}["']?""")


@dataclass(frozen=True)
class Recipe:
    tool: str
    setup: tuple[str, ...]
    checks: tuple[str, ...]
    keep: tuple[str, ...] = ()
    is_guess: bool = False
    """No manifest backs it, so beside another toolchain's manifest it is taken for a stray script."""
    is_wrapper: bool = False
    """It mostly wraps another toolchain, without that one's setup and results, so it counts only alone."""


@dataclass(frozen=True)
class Committed:
    """The files of HEAD, which is all that a fresh checkout has."""

    paths: Set[str]
    read: Callable[[str], bytes]

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8-sig", "replace") if path in self.paths else ""

    def document(self, path: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        try:
            return dict(parse(self.text(path))) if path in self.paths else {}
        except (ValueError, TypeError) as error:
            raise SetupError(f"{path} at HEAD cannot be read: {error}. Fix it, or pass --check.") from None


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    """All that verdictd knows of one toolchain. A text field holds words, globs or patterns between white space."""

    propose: Callable[[Committed], Recipe | None] = lambda _: None
    """Detects the toolchain, and gives its install and a check that writes each test's result."""
    manifests: str = ""
    programs: str = ""
    """`doctor` looks for these on the daemon's PATH."""
    code: str = ""
    runner_signs: tuple[str, ...] = ()
    """Patterns for a line of code that reaches into the test runner."""
    inline_assertions: Mapping[str, str] = field(default_factory=dict)
    """By suffix, an assertion of the tests that lie in source files, where they cannot be restored."""
    tests: str = ""
    runner_files: str = ""
    shadows_a_runner: Callable[[str], bool] = lambda _: False
    defined_in: Mapping[str, str] = field(default_factory=dict)
    """For a program, the files that say what it does."""
    launchers: str = ""
    interpreters: str = ""
    run_no_tests: str = ""
    counts: tuple[str, ...] = ()
    """Patterns for a runner's summary. The group `ran` adds to the count of tests, and `not_run` takes from it."""
    installed: str = ""
    """The names of folders of dependencies, which `**` does not enter."""
    byproducts: str = ""
    """What running the tests makes, which is never an executor's work."""
    caches: str = ""
    """Downloads under HOME, which later reviews reuse."""
    installations: str = ""
    """Folders under HOME that a sandbox may read."""
    managers: Mapping[str, str] = field(default_factory=dict)
    """Each version manager's variable, with its usual folder under HOME."""
    inherited: str = ""
    """Variables that name certificates."""
    registry_variables: str = ""
    registry_files: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """For each settings file under HOME, a filter that keeps only where packages come from."""
    settings: str = ""
    """Files under HOME in which a setup can leave a secret."""
    settings_above: str = ""
    """Files that the tool looks for above the checkout, and fails on if it can see but not read them."""
    sandbox_env: Mapping[str, str] = field(default_factory=dict)
    import_paths: Callable[[Sequence[Path], Sequence[Path]], dict[str, list[Path]]] = lambda trees, programs: {}
    """By variable, the folders of the checkout that must come before the person's installs of their own trees."""


def is_needed(key: str, value: object, globs: str) -> bool:
    return bool(name_pattern(globs.split()).match(key) or _FROM_THE_ENVIRONMENT.fullmatch(str(value)))


def needed_part(part: Any, globs: str, key: str = "") -> Any:
    if isinstance(part, dict):
        inner = {name: needed_part(value, globs, f"{key}.{name}".lstrip(".")) for name, value in part.items()}
        return {name: value for name, value in inner.items() if value is not None} or None
    if isinstance(part, list):
        return [item for each in part if (item := needed_part(each, globs, key)) is not None] or None
    return part if is_needed(key.removeprefix("pip."), part, globs) else None
