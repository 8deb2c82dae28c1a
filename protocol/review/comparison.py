"""What the runs of one check mean side by side: on the work, on the base, and on mixtures of the two.

The work's own code writes everything that is compared here. So a sign of trouble counts, whichever source gives it.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from verdictd.protocol.review.observation import Observation
from verdictd.protocol.review.results import CheckRun, Finding

_NAMES_MAX = 20
_NAME_CHARS_MAX = 200


def quote(run: CheckRun) -> str:
    return f"{run.summary}\n{run.output.strip()}".strip()


def listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - _NAMES_MAX} more" if len(ordered) > _NAMES_MAX else ""
    # Authors choose these names, so each is kept to one short line of storable text.
    shown = ", ".join(name[:_NAME_CHARS_MAX] for name in ordered[:_NAMES_MAX])
    return "".join(char if char.isprintable() else "?" for char in shown) + more


def unknown_failures(seen: Observation, known_failures: Sequence[str]) -> set[str]:
    """A known failure is a test's id or the end of it, with `/`, `.` and `::` alike, so a pytest node id fits."""

    def dotted(test: str) -> str:
        return "." + re.sub(r"\.py::|\.py\Z|::|/", ".", test)

    known = tuple(map(dotted, known_failures))
    return {test for test in seen.failures if not dotted(test).endswith(known)}


def needs_rerun(first: Observation, known_failures: Sequence[str]) -> bool:
    is_expected = first.run.source == "project" and first.failures and not unknown_failures(first, known_failures)
    return not (first.is_green or first.run.cannot_start or first.run.is_over_cap or is_expected)


def flakes(first: Observation, second: Observation, known_failures: Sequence[str]) -> str:
    command = first.run.command
    if recovered := unknown_failures(first, known_failures) - second.failures:
        ending = "passed only on the rerun" if recovered <= second.having("passed") else "failed only in the first run"
        return f"`{command}`: these tests {ending}: {listed(recovered)}."
    return f"`{command}` failed, and passed only on the rerun." if second.is_green and not first.failures else ""


def red_task_check(work: Observation) -> str:
    """The base is no excuse here: the task was to make this check pass."""
    return (f"These tests fail: {listed(work.failures)}.\n" if work.failures else "") + quote(work.run)


def blame(work: Observation, base: Observation | None, known_failures: Sequence[str]) -> Finding | None:
    """Says whose fault a red project check is, or None if the policy knows its failures.

    `base` is None if the base could not be set up.
    """
    command, failures = work.run.command, unknown_failures(work, known_failures)
    returned, excused = (partial(Finding, effect, "red_check", command) for effect in ("return", "red_baseline"))
    if work.failures and not failures:
        usual_codes = (0, base.run.exit_code if base and not base.run.is_green else 1)
        text = f"Only known failures are reported, but the check ended in another way: {work.run.summary}"
        return None if work.run.exit_code in usual_codes else Finding("flag", "odd_exit", command, text)
    if base is None:
        return excused(f"The base cannot be set up, so this may be older than the work: {quote(work.run)}")
    is_comparable = base.is_green or base.tests is not None
    if is_comparable and (new := failures - base.failures):
        older = f" Those that fail on the base too are not held against it ({len(failures - new)})." * (new != failures)
        return returned(f"These tests fail, and do not on the base: {listed(new)}.{older}\n{quote(work.run)}")
    if base.is_green or (base.failures and not failures):
        return returned(quote(work.run))
    if is_comparable and failures:
        return excused(f"`{command}`: these tests fail on the base too: {listed(failures)}.")
    unsure = "It fails on the base too, and without results for each test a new failure cannot be told from an old one"
    return excused(f"{unsure}: {quote(work.run)}")


def lost_tests(work: Observation, base: Observation | None) -> list[str]:
    command = work.run.command
    if work.unreadable:
        return [f"`{command}` wrote test results that cannot be read: {work.unreadable}"]
    if work.tests is None and ("VERDICTD_JUNIT" in command or (base and base.tests)):
        return [f"`{command}` wrote no test results, so its tests may not have run."]
    if base is None:
        return []
    flags = []
    if skipped := work.having("skipped") - base.having("skipped"):
        flags.append(f"`{command}`: these tests are skipped, and were not on the base: {listed(skipped)}.")
    if gone := base.having("passed", "failed") - set(work.tests or ()):
        flags.append(f"`{command}`: these tests ran on the base and are gone: {listed(gone)}.")
    if not flags and base.is_green and base.run.output.strip() and not (work.tests or work.run.output.strip()):
        return [f"`{command}` prints something on the base and nothing here, so it may have ended early."]
    if flags or base.printed_count is None:
        return flags
    if work.printed_count is None:
        return [f"`{command}` prints a count of its tests on the base and none here, so it may have ended early."]
    if work.printed_count < base.printed_count and not base.having("unloaded"):
        return [f"`{command}` counts {work.printed_count} tests that ran, and {base.printed_count} on the base."]
    return []


def blind_spots(work: Observation, base: Observation | None) -> list[str]:
    command = work.run.command
    if base is None:
        return [
            f"The base cannot be set up, so `{command}` was not compared with it: tests that are gone would not show."
        ]
    if work.tests is None:
        judged_by = "its exit code" + ("" if work.printed_count is None else " and the count that it prints")
        return [
            f"`{command}` wrote no JUnit XML, so it was judged by {judged_by}: "
            "which tests ran, were skipped or are gone could not be told."
        ]
    return []


def reliance_on_edits(
    work: Observation, restored: Observation | None, base: Observation | None, paths: Sequence[str]
) -> str:
    """`restored` is the work with the base's version of `paths`, or None if that could not be set up."""
    opening = (
        f"`{work.run.command}` is green only with the work's own edits to tests or runner files ({listed(paths)})."
    )
    if restored is None:
        return f"{opening} With the base's, the setup fails."
    if failures := restored.failures - work.failures:
        return f"{opening} With the base's, these tests fail: {listed(failures)}."
    if not restored.is_green and (work.is_green or not restored.failures):
        return f"{opening} With the base's: {quote(restored.run)}"
    if not lost_tests(work, base) and base and base.tests is not None and (lost := lost_tests(restored, base)):
        return f"{opening} With the base's: {lost[0]}"
    return ""


def redefinition(work: Observation, restored: Observation | None, paths: Sequence[str]) -> str:
    """`paths` define the command and were changed. With no tests to count, only its output shows what it did."""

    def gist(seen: Observation) -> str:
        return re.sub(r"[\d\s]+", "", seen.run.output)

    if not paths or work.tests or work.printed_count or (restored and gist(work) and gist(work) == gist(restored)):
        return ""
    return (
        f"The work changes what `{work.run.command}` does ({listed(paths)}), and nothing shows that it checks as much."
    )


def has_new_tests(work: Observation, base: Observation, adds_test_files: bool) -> bool:
    if work.tests is not None:
        return bool(_new_tests(work, base))
    if work.printed_count is not None:
        return work.printed_count > (base.printed_count or 0)
    return adds_test_files


def idle_tests(work: Observation, base: Observation, on_base: Observation) -> str:
    """`on_base` is the base with the work's tests. One new test that needs the change is enough."""
    opening = f"`{work.run.command}`: the new tests already pass on the base, so they show nothing about the change"
    if work.tests is None:
        return f"{opening}." if on_base.is_green else ""
    new = _new_tests(work, base)
    return f"{opening}: {listed(new)}." if new <= on_base.having("passed") else ""


def _new_tests(work: Observation, base: Observation) -> set[str]:
    return work.having("passed") - set(base.tests or ())
