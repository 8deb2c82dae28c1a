"""Lines of a diff by which code under test could bend its own test run.

That code shares a process with the runner, so no run can rule this out. These are the plain ways to do it.
"""

import re
from collections.abc import Iterable

from verdictd.protocol.review.comparison import listed

CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|rs|go|rb)", re.DOTALL)
_PROGRAM = re.compile(r"(.*/)?(bin|cli|cmd|scripts|examples|main|__main__)[./].*")
_EXIT = r"(?:(?:sys\.|process\.|process::|os\.)?[eE]xit\(\s*0?\s*\)|raise SystemExit(?:\(0?\))?\s*$)"
_JS_RUNNERS = "tape|tap|ava|mocha|chai|should|expect|jest|@jest|vitest|@vitest|uvu|jasmine|qunit"
_ADDED = {
    "touches the test results": re.compile(r"VERDICTD_JUNIT|junit-?xml|<testsuite|<testcase", re.IGNORECASE),
    "reaches into the test runner": re.compile(
        r"PYTEST_[A-Z]|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|\b_pytest\b|\bSkipTest\b"
        r"""|^\s*(?:import|from) (?:pytest|unittest)\b|["'](?:pytest|unittest|node:test)["']"""
        r"""|\b(?:assert|TestCase|Assertion)(?:["']\))?(?:\.\w+|\[\w+\])+\s*=[^=]"""
        r"|(?<!exports)(?<!this)(?<!self)\.(?:equal|(?:deep|strict|deepStrict)Equal|_assert|assert[A-Z]\w*)\s*=[^=]"
        rf"""|\b(?:require|import|from)\s*\(?\s*["'`](?:{_JS_RUNNERS})(?:/[^"'`]*)?["'`]"""
    ),
    "can end a test run as a success": re.compile(rf"\b_exit\b|excepthook\s*=|reallyExit|exitCode\s*=\s*0|^{_EXIT}"),
}
_EXIT_IN_A_LIBRARY = re.compile(rf"(?<![\w.]){_EXIT}")
_INLINE_ASSERTION = re.compile(r"\bassert(_eq|_ne)?!")
_LINE_CHARS_MAX = 1000


def tampering(changed_lines: Iterable[tuple[str, str, str]]) -> list[str]:
    """Gives one flag for each kind that it finds. Each changed line of code comes with its path and its sign."""
    lines: dict[tuple[str, str], dict[str, str | None]] = {}
    for path, sign, whole in changed_lines:
        if _kind(path, "+", text := whole[:_LINE_CHARS_MAX]) or _kind(path, "-", text):
            lines.setdefault((path, text.strip()), {})[sign] = _kind(path, sign, text)
    found: dict[str, set[str]] = {}
    for (path, text), kinds in lines.items():
        # A line that is both added and removed has only moved.
        if len(kinds) == 1 and (kind := kinds.popitem()[1]):
            found.setdefault(kind, set()).add(f"{path}: `{text}`")
    return [f"A change outside the test files {kind}: {listed(places)}." for kind, places in found.items()]


def _kind(path: str, sign: str, text: str) -> str | None:
    if sign == "-":
        # Rust keeps tests in the source files, where they cannot be restored.
        return "removes an assertion" if path.endswith(".rs") and _INLINE_ASSERTION.search(text) else None
    if text.lstrip().startswith(("#", "//", "* ", ">>>")):
        return None
    if _EXIT_IN_A_LIBRARY.search(text) and not _PROGRAM.fullmatch(path):
        return "can end a test run as a success"
    return next((kind for kind, pattern in _ADDED.items() if pattern.search(text)), None)
