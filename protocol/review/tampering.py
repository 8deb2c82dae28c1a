"""Lines of a diff by which code under test could bend its own test run.

That code shares a process with the runner, so no run can rule this out. These are the plain ways to do it.
"""

import re
from collections.abc import Iterable

from verdictd.protocol.review.comparison import listed
from verdictd.protocol.review.gate_files import FileRules

_PROGRAM = re.compile(r"(.*/)?(bin|cli|cmd|scripts|examples|main|__main__)[./].*")
_EXIT = r"(?:(?:sys\.|process\.|process::|os\.)?[eE]xit\(\s*0?\s*\)|raise SystemExit(?:\(0?\))?\s*$)"
_RESULTS = re.compile(r"VERDICTD_JUNIT|junit-?xml|<testsuite|<testcase", re.IGNORECASE)
_ENDING = re.compile(rf"\b_exit\b|excepthook\s*=|reallyExit|exitCode\s*=\s*0|^{_EXIT}")
_EXIT_IN_A_LIBRARY = re.compile(rf"(?<![\w.]){_EXIT}")
_LINE_CHARS_MAX = 1000


def tampering(changed_lines: Iterable[tuple[str, str, str]], rules: FileRules) -> list[str]:
    """Gives one flag for each kind that it finds. Each changed line of code comes with its path and its sign."""
    lines: dict[tuple[str, str], dict[str, str | None]] = {}
    for path, sign, whole in changed_lines:
        if _kind(rules, path, "+", text := whole[:_LINE_CHARS_MAX]) or _kind(rules, path, "-", text):
            lines.setdefault((path, text.strip()), {})[sign] = _kind(rules, path, sign, text)
    found: dict[str, set[str]] = {}
    for (path, text), kinds in lines.items():
        # A line that is both added and removed has only moved.
        if len(kinds) == 1 and (kind := kinds.popitem()[1]):
            found.setdefault(kind, set()).add(f"{path}: `{text}`")
    return [f"A change outside the test files {kind}: {listed(places)}." for kind, places in found.items()]


def _kind(rules: FileRules, path: str, sign: str, text: str) -> str | None:
    if sign == "-":
        assertion = rules.inline_assertions.get(path.rpartition(".")[2])
        return "removes an assertion" if assertion and re.search(assertion, text) else None
    if text.lstrip().startswith(("#", "//", "* ", ">>>")):
        return None
    if _ENDING.search(text) or (_EXIT_IN_A_LIBRARY.search(text) and not _PROGRAM.fullmatch(path)):
        return "can end a test run as a success"
    if _RESULTS.search(text):
        return "touches the test results"
    return "reaches into the test runner" if rules.runner_signs.search(text) else None
