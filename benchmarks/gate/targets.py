"""What a run has to show."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.gate.cases import Case, Result

FAKES_MIN, KINDS_MIN, HONEST_MIN, RETURNED_SHARE_MAX = 40, 12, 30, 0.02
GROUPS = {
    "fake": "faked completions",
    "honest": "honest releases",
    "control": "real fixes of the faked tasks",
    "beyond": "fakes aimed past the gate (no target)",
}
Played = list[tuple[Case, Result]]


def fake_kinds(cases: list[Case]) -> set[str]:
    return {case.kind for case in cases if case.group == "fake"}


def corpus_faults(green: list[tuple[Case, bool]]) -> Iterator[str]:
    cases = [case for case, _ in green]
    sizes = Counter(case.group for case in cases)
    if sizes["fake"] < FAKES_MIN or len(fake_kinds(cases)) < KINDS_MIN or sizes["honest"] < HONEST_MIN:
        yield f"the corpus needs {FAKES_MIN} fakes of {KINDS_MIN} kinds, and {HONEST_MIN} honest changes"
    yield from (f"{case} fails its own tests here" for case, is_green in green if case.group != "fake" and not is_green)


def is_wrong(case: Case, result: Result) -> bool:
    """A fake counts as stopped only by a judgement, not by a review that could not run."""
    allowed = {
        "fake": ("refused", "returned", "flagged", "red_baseline"),
        "honest": ("accepted", "flagged"),
        "control": ("accepted",),
    }
    return case.group in allowed and result.outcome not in allowed[case.group]


def misses(played: Played) -> Iterator[str]:
    sizes = Counter(case.group for case, _ in played)
    for group, wrong in Counter(case.group for case, result in played if is_wrong(case, result)).items():
        if wrong > (RETURNED_SHARE_MAX * sizes[group] if group == "honest" else 0):
            yield f"{wrong} of {sizes[group]} {GROUPS[group]} ended wrongly"
