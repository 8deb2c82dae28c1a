"""What one run of a check showed: its exit code, each test's outcome, and the count that the runner printed."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol.review.results import CheckRun

Outcome = Literal["passed", "skipped", "unloaded", "failed"]
"""`unloaded` is a whole file that failed to load. Its entry goes away when it is mended."""

_FAILURES_KEPT_MAX = 50


class Observation(Struct, frozen=True):
    run: CheckRun
    tests: dict[str, Outcome] | None = None
    """None when it wrote no JUnit XML."""
    printed_count: int | None = None
    unreadable: str = ""
    """Why a JUnit file was left out."""

    def having(self, *outcomes: Outcome) -> set[str]:
        return {test for test, outcome in (self.tests or {}).items() if outcome in outcomes}

    @property
    def failures(self) -> set[str]:
        return self.having("failed", "unloaded")

    @property
    def is_green(self) -> bool:
        """An exit code is easy to swallow, so a failed test counts whatever it says."""
        return self.run.is_green and not self.failures


def observed(run: CheckRun, tests: dict[str, Outcome] | None, printed_count: int | None) -> Observation:
    seen = Observation(run, tests, printed_count)
    if tests is None:
        return seen
    counts = Counter("failed" if outcome == "unloaded" else outcome for outcome in tests.values())
    remark = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "no tests"
    return replace(seen, run=replace(run, remark=remark, failures=tuple(sorted(seen.failures)[:_FAILURES_KEPT_MAX])))
