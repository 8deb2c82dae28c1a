"""Reading the JUnit XML that a check wrote. The author's code controls these files, so nothing in them is trusted."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import get_args

from junitparser import JUnitXml, JUnitXmlError, TestCase, TestSuite

from verdictd.daemon.host.files import is_direct
from verdictd.protocol.review.observation import Outcome

BYTES_MAX = 32 * 1024 * 1024
_ID_CHARS_MAX = 1000
_BEST_TO_WORST = get_args(Outcome)
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")
_ADDRESS = re.compile(r"\b0x[0-9a-f]{8,}\b")


class Unreadable(Exception):
    pass


def read_results(files: Mapping[Path, str], clean: Callable[[str], str]) -> dict[str, Outcome]:
    """Read each test's outcome. `files` gives each file's prefix for ids. Tests that share an id count as the worst."""
    tests: dict[str, Outcome] = {}
    bytes_left = BYTES_MAX
    for path, prefix in files.items():
        try:
            data = _read(path, bytes_left)
            cases = list(_cases(_parse(data), ()))
        except (Unreadable, OSError, SyntaxError, ValueError, LookupError, RecursionError, JUnitXmlError) as error:
            raise Unreadable(clean(f"{path.name}: {error}")[:300]) from None
        bytes_left -= len(data)
        for name, outcome in cases:
            test = _ADDRESS.sub("0x", clean(prefix + name))[:_ID_CHARS_MAX]
            tests[test] = max(outcome, tests.get(test, outcome), key=_BEST_TO_WORST.index)
    return tests


def _read(path: Path, bytes_max: int) -> bytes:
    if not (is_direct(path) and stat.S_ISREG(path.lstat().st_mode)):
        raise Unreadable("it is not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        data = file.read(bytes_max + 1)
    if len(data) > bytes_max:
        raise Unreadable(f"the results are over {BYTES_MAX // 2**20} MiB")
    return data


def _parse(data: bytes) -> TestSuite:
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise Unreadable("it declares XML entities")
    # As a suite, because node's runner puts test cases directly under the root.
    root: TestSuite = TestSuite.fromelem(JUnitXml.fromstring(data))  # type: ignore[no-untyped-call]
    return root


def _cases(suite: TestSuite, names: tuple[str, ...]) -> Iterator[tuple[str, Outcome]]:
    for case in suite.iterchildren(TestCase):  # type: ignore[no-untyped-call]
        name, group = case.name or "", case.classname or ""
        # node's runner calls every class "test", and pytest gives a file that fails to load none.
        groups = (group,) if group not in ("", "test") else tuple(each for each in names if each != "pytest")
        is_file = (not group and "pytest" in names) or _SCRIPT.fullmatch(name) is not None
        yield "::".join((*groups, name)), _outcome(case, is_file)
    for inner in suite.iterchildren(TestSuite):  # type: ignore[no-untyped-call]
        yield from _cases(inner, (*names, inner.name) if inner.name else names)


def _outcome(case: TestCase, is_file: bool) -> Outcome:
    # Skipped comes first: node reports a failing `todo` test as both.
    if case.is_skipped:
        return "skipped"
    if case.is_passed:
        return "passed"
    return "unloaded" if is_file else "failed"
