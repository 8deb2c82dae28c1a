import pytest

from tests.support.given import Given
from tests.support.memory import opinion
from verdictd.protocol.review.results import Flag, Gate, Opinion, ReviewResult
from verdictd.protocol.tasks.task import Status

FLAGGED = Gate(flags=(Flag("F1", "a test was skipped"),))
SILENT = Opinion(reviewer="silent", problem="it crashed")


@pytest.mark.parametrize(
    ("gate", "opinions", "status", "needs_user"),
    [
        (Gate(), [opinion("accept")], "ACCEPTED", None),
        (Gate(), [opinion("accept", architecture="breaks ADR 1")], "REWORK", None),
        (Gate(), [opinion("failed")], "FAILED", "failed"),
        (Gate(), [], "REPORTED", "no_reviewer"),
        (Gate(returns=("red",)), [opinion("accept")], "REWORK", None),
        (Gate(cannot_run="no make"), [opinion("accept")], "REPORTED", "cannot_run"),
        (Gate(red_baseline=("red",)), [opinion("accept")], "REPORTED", "red_baseline"),
        (FLAGGED, [opinion("accept")], "REPORTED", "flagged"),
        (FLAGGED, [opinion("accept", findings=("F1",))], "REPORTED", "flagged"),
        (FLAGGED, [opinion("accept", findings=("F12: fine",))], "REPORTED", "flagged"),
        (FLAGGED, [opinion("accept", findings=("F1: the task asks for it",))], "ACCEPTED", None),
        (FLAGGED, [opinion("accept", "a", findings=("F1",)), opinion("accept", "b")], "REPORTED", "flagged"),
        (Gate(), [opinion("accept", "a"), opinion("accept", "b")], "ACCEPTED", None),
        (Gate(), [opinion("accept", "a"), opinion("rework", "b"), SILENT], "REWORK", None),
        (Gate(), [opinion("accept", "a"), opinion("failed", "b")], "REPORTED", "disputed"),
        (Gate(), [opinion("accept", "a"), SILENT], "REPORTED", None),
    ],
)
def test_what_a_result_means(gate, opinions, status, needs_user):
    given = Given.in_status(Status.REPORTED)
    types = given.finish(ReviewResult(gate=gate, opinions=tuple(opinions)))
    assert (given.task.status, given.task.needs_user and given.task.needs_user.reason) == (status, needs_user)
    assert types.count("ArtifactRecorded") == types.count("VerdictRecorded") <= 1
    assert given.task.review.returns == (status == "REWORK")
