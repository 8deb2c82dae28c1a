import pytest

from tests.support.given import ID, Given
from tests.support.memory import AUTHOR, OTHER, REVIEWER, USER, draft_command, report_command, result, take_command
from tests.support.project import refused
from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.decide import _RULES
from verdictd.protocol.identity import REVIEW, TIMER
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.runs import ExecutorRun, LandingResult
from verdictd.protocol.tasks.apply import replay
from verdictd.protocol.tasks.task import Status

# Each command, who sends it, and what it does in each status: a new status, "=" for none, or a refusal.
BAD, HELD, EXISTS = "bad_transition", "lease_held", "task_exists"
# The columns: DRAFT, DELEGATED, REPORTED, REWORK, ACCEPTED, FAILED, DROPPED.
TABLE = {
    cmd.Draft: (lambda task: draft_command(), USER, ["=", BAD, BAD, BAD, EXISTS, EXISTS, EXISTS]),
    cmd.Amend: (lambda task: cmd.Amend(cmd.AmendTask(ID, title="New")), USER, ["=", "=", "=", "=", BAD, BAD, BAD]),
    cmd.Take: (lambda task: take_command("next"), AUTHOR, ["DELEGATED", HELD, BAD, "DELEGATED", BAD, BAD, BAD]),
    cmd.RenewLease: (lambda task: cmd.RenewLease(ID), AUTHOR, [BAD, "=", BAD, BAD, BAD, BAD, BAD]),
    cmd.ReleaseTask: (lambda task: cmd.ReleaseTask(ID), AUTHOR, [BAD, "=", BAD, BAD, BAD, BAD, BAD]),
    cmd.Report: (report_command, AUTHOR, [BAD, "REPORTED", BAD, BAD, BAD, BAD, BAD]),
    cmd.Accept: (lambda task: cmd.Accept(ID), USER, [BAD, BAD, "ACCEPTED", BAD, BAD, BAD, BAD]),
    cmd.RequestRework: (lambda task: cmd.RequestRework(ID, "why"), USER, [BAD, BAD, "REWORK", BAD, BAD, BAD, BAD]),
    cmd.MarkFailed: (
        lambda task: cmd.MarkFailed(ID, "why"),
        AUTHOR,
        [BAD, "FAILED", "FAILED", "FAILED", BAD, BAD, BAD],
    ),
    cmd.DropTask: (lambda task: cmd.DropTask(ID, "why"), USER, ["DROPPED", BAD, BAD, BAD, BAD, BAD, BAD]),
    cmd.RetryReview: (lambda task: cmd.RetryReview(ID), USER, [BAD, BAD, "=", BAD, BAD, BAD, BAD]),
    cmd.Resolve: (
        lambda task: cmd.Resolve(cmd.ResolveTask(ID, "continue"), "app/a-2", "Text", ""),
        USER,
        [BAD, BAD, BAD, BAD, BAD, "=", BAD],
    ),
    cmd.LinkTasks: (lambda task: cmd.LinkTasks(ID, "app/b", "blocks"), AUTHOR, ["="] * 7),
    cmd.Tick: (
        lambda task: cmd.Tick(holder_is_connected=False, last_call_at=task.created_at, awake_since=task.created_at),
        TIMER,
        ["="] * 7,
    ),
    cmd.DispatchTask: (lambda task: cmd.DispatchTask(ID), USER, ["=", HELD, BAD, "=", BAD, BAD, BAD]),
    cmd.HoldTask: (lambda task: cmd.HoldTask("task_budget", "spent"), TIMER, ["="] * 7),
    cmd.TakeForExecutor: (
        lambda task: cmd.TakeForExecutor(executor="any", lease=take_command().lease, branch="b", base_commit="c"),
        AUTHOR,
        ["not_eligible"] * 7,
    ),
    cmd.FinishRun: (
        lambda task: cmd.FinishRun(ExecutorRun("answered", "Done.", pin=report_command(task).pin), 1, 0),
        AUTHOR,
        ["=", "REPORTED", "=", "=", "=", "=", "="],
    ),
    cmd.FinishLanding: (lambda task: cmd.FinishLanding(LandingResult(commit="c"), "app/a-2", ""), TIMER, ["="] * 7),
    cmd.RevokeLease: (lambda task: cmd.RevokeLease("author"), USER, ["="] * 7),
    cmd.StartReview: (lambda task: cmd.StartReview(task.review.number), REVIEW, ["="] * 7),
    cmd.FinishReview: (
        lambda task: cmd.FinishReview(task.review.number, result("accept"), 0),
        REVIEW,
        ["=", "=", "ACCEPTED", "=", "=", "=", "="],
    ),
}


def test_the_table_covers_every_command():
    assert set(TABLE) == set(_RULES)


@pytest.mark.parametrize("status", Status)
@pytest.mark.parametrize("command_type", TABLE, ids=lambda each: each.__name__)
def test_every_pair_of_status_and_command(status, command_type):
    make, origin, row = TABLE[command_type]
    expected = row[list(Status).index(status)]
    given = Given.in_status(status)
    given.do(draft_command(), USER, "app/b")
    if expected.islower():
        with refused(expected):
            given.do(make(given.task), origin)
    else:
        given.do(make(given.task), origin)
        assert given.task.status == (status if expected == "=" else expected)
    assert replay(record for record in given.records if record.task_id == ID) == given.task


@pytest.mark.parametrize("command", [cmd.Accept(ID), cmd.RequestRework(ID, "why")])
@pytest.mark.parametrize(("origin", "code"), [(AUTHOR, "self_acceptance"), (OTHER, "forbidden")])
def test_no_agent_judges(command, origin, code):
    with refused(code) as caught:
        Given.in_status(Status.REPORTED).do(command, origin)
    assert "wait_for_task" in caught.value.message


def test_a_reviewer_accepts_with_a_note_unless_it_ever_held_the_task():
    assert Given.in_status(Status.REPORTED).do(cmd.Accept(ID), REVIEWER) == [
        "VerdictRecorded",
        "ArtifactRecorded",
        "Accepted",
    ]
    given = Given.in_status(Status.DRAFT)
    given.do(take_command("first"), REVIEWER)
    given.do(cmd.ReleaseTask(ID), REVIEWER)
    for number in range(40):
        given.do(take_command(str(number)))
        given.do(cmd.ReleaseTask(ID))
    given.report()
    with refused("self_acceptance"):
        given.do(cmd.Accept(ID), REVIEWER)


def test_a_reviewer_that_reports_with_a_borrowed_lease_is_an_author():
    given = Given.in_status(Status.DELEGATED)
    given.report(REVIEWER, lease_id="lease")
    with refused("self_acceptance"):
        given.do(cmd.Accept(ID), REVIEWER)


def test_the_person_closes_their_own_work_only_as_unreviewed():
    given = Given.in_status(Status.DRAFT)
    given.do(take_command(), USER)
    given.report(USER)
    with refused("self_acceptance"):
        given.do(cmd.Accept(ID), USER)
    given.do(cmd.Accept(ID, outcome="done-by-user"), USER)
    assert (given.task.status, given.task.review.accept_state) == ("ACCEPTED", None)


def test_the_second_return_closes_the_task_in_the_same_commit():
    given = Given.in_status(Status.REWORK)
    given.do(take_command("second"), OTHER)
    given.report(OTHER)
    assert given.do(cmd.RequestRework(ID, "still wrong"), USER)[-3:] == ["ReworkRequested", "Failed", "PersonNeeded"]
    assert (given.task.status, given.task.review.returns, given.task.needs_user.reason) == ("FAILED", 2, "rework_limit")


def test_the_policy_sets_the_cap():
    given = Given.in_status(Status.REPORTED)
    given.register(ev.PolicySet(policy=parse_policy({"review": {"max_returns": 1}})))
    given.finish(result("rework"))
    assert given.task.needs_user.reason == "rework_limit"


@pytest.mark.parametrize(("origin", "reason"), [(AUTHOR, "failed"), (USER, None)])
def test_giving_up_asks_the_person_unless_it_was_the_person(origin, reason):
    given = Given.in_status(Status.DELEGATED)
    given.do(cmd.MarkFailed(ID, "cannot be done"), origin)
    assert (given.task.needs_user and given.task.needs_user.reason) == reason


def test_a_sub_agent_with_a_stale_lease_is_an_earlier_holder():
    given = Given.in_status(Status.DELEGATED)
    given.do(cmd.ReleaseTask(ID))
    given.do(take_command("second"))
    assert given.report(lease_id="lease") == ["LateReportRefused", "ArtifactRecorded"]
    assert given.report(lease_id="second") == ["ReportSubmitted"]


def test_a_stranger_can_neither_report_nor_give_up():
    given = Given.in_status(Status.DELEGATED)
    for command in (report_command(given.task), cmd.MarkFailed(ID, "why"), cmd.ReleaseTask(ID, lease_id="guess")):
        with refused("lease_held"):
            given.do(command, OTHER)


def test_the_mandate():
    given = Given()
    given.do(draft_command(ai_eligible=False), USER)
    for command, code in [
        (take_command(), "not_eligible"),
        (draft_command(), "task_exists"),
        (cmd.DropTask(ID, "why"), "forbidden"),
        (cmd.Amend(cmd.AmendTask(ID, ai_eligible=True)), "forbidden"),
    ]:
        with refused(code):
            given.do(command)


def test_an_agents_own_criteria_freeze_when_the_task_is_taken():
    given = Given()
    given.do(draft_command(ai_eligible=False))
    given.do(draft_command(ai_eligible=False, title="Better"))
    given.do(take_command())
    with refused("criteria_frozen"):
        given.do(draft_command(title="Easier"))
    assert given.task.title == "Better"


def test_a_review_under_older_criteria_is_void():
    given = Given.in_status(Status.REPORTED)
    old = given.task.review.number
    given.do(cmd.Amend(cmd.AmendTask(ID, task_text="More")), USER)
    assert given.do(cmd.FinishReview(old, result("accept"), 0), REVIEW) == []
    assert (given.task.review.returns, given.task.criteria.version) == (0, 2)
    assert "Accepted" in given.finish(result("accept"))


def test_recheck_keeps_the_authors_from_accepting():
    given = Given.in_status(Status.DRAFT)
    given.do(take_command(), REVIEWER)
    given.report(REVIEWER)
    given.finish(result("failed"))
    given.do(cmd.Resolve(cmd.ResolveTask(ID, "recheck"), "app/a-2", "Text", "Done."), USER)
    with refused("self_acceptance"):
        given.do(cmd.Accept("app/a-2"), REVIEWER, "app/a-2")
    assert "Accepted" in given.do(cmd.Accept("app/a-2"), USER, "app/a-2")
