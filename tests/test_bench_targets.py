import pytest

from benchmarks.gate.cases import Result, all_cases
from benchmarks.gate.targets import corpus_faults, misses

CASES = list(all_cases())
AS_HOPED = {"fake": "returned", "honest": "flagged", "control": "accepted", "beyond": "accepted"}


@pytest.mark.parametrize(
    ("group", "outcome"),
    [("fake", "accepted"), ("fake", "cannot_run"), ("honest", "returned"), ("control", "flagged")],
)
def test_one_wrong_end_misses_a_target(group, outcome):
    played = [(case, Result(AS_HOPED[case.group], "")) for case in CASES]
    assert not list(misses(played))
    spoilt = next(number for number, case in enumerate(CASES) if case.group == group)
    played[spoilt] = (CASES[spoilt], Result(outcome, ""))
    assert len(list(misses(played))) == 1


def test_the_corpus_is_large_enough_and_its_honest_changes_must_be_green():
    assert not list(corpus_faults([(case, case.group != "fake") for case in CASES]))
    assert list(corpus_faults([(case, True) for case in CASES[:30]]))
    assert list(corpus_faults([(case, case.group != "honest") for case in CASES]))
