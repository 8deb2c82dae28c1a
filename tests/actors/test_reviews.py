import trio

from tests.support.memory import USER, World, result
from verdictd.protocol import commands as cmd
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Opinion, ReviewResult

BABBLE = ReviewResult(opinions=(Opinion(reviewer="model", problem="prose"),))
OUTAGE = ReviewResult(opinions=(Opinion(reviewer="model", problem="429", is_outage=True),))


async def test_reviews_run_in_order_within_their_concurrency(autojump_clock):
    async with World().running() as world:
        ids = [f"app/{number}" for number in range(5)]
        for task_id in ids:
            await world.reported(task_id)
        await trio.sleep(1)
        assert [world.reviews.progress(task_id) for task_id in ids[1:4]] == [
            ("reviewer", None),
            ("queued", 1),
            ("queued", 2),
        ]
        assert [world.task(task_id).review.accept_state for task_id in ids[1:3]] == ["reviewing", "pending"]
        await trio.sleep(60)
        assert (world.runner.started[-1], world.runner.most_at_once) == (ids[-1], 2)
        assert {world.task(task_id).status for task_id in ids} == {"ACCEPTED"}


async def test_failing_a_task_ends_its_review(autojump_clock):
    async with World().running() as world:
        await world.reported()
        await trio.sleep(1)
        await world.ask("app/a", cmd.MarkFailed("app/a", "not needed"), USER)
        await trio.sleep(1)
        assert world.runner.running == 0
        await trio.sleep(60)
        assert world.task().status == "FAILED"


async def test_the_second_miss_stops_and_a_retry_starts_afresh(autojump_clock):
    async with World().running() as world:
        world.runner.results = [BABBLE, RuntimeError("crash"), BABBLE]
        await world.reported()
        await trio.sleep(39)
        assert len(world.runner.started) == 1
        await trio.sleep(600)
        assert (world.task().status, world.task().needs_user.reason, world.task().review.returns) == (
            "REPORTED",
            "no_verdict",
            0,
        )
        await world.ask("app/a", cmd.RetryReview("app/a"), USER)
        await trio.sleep(600)
        assert world.task().status == "ACCEPTED"


async def test_an_outage_backs_off_for_six_hours(autojump_clock):
    async with World().running() as world:
        world.runner.results = [OUTAGE] * 100
        await world.reported()
        await trio.sleep(5.9 * 3600)
        assert world.task().needs_user is None
        await trio.sleep(3600)
        assert world.task().needs_user.reason == "no_verdict"
        assert len(world.runner.started) < 25


async def test_restarts_count_for_nothing(autojump_clock):
    world = World()
    async with world.running():
        await world.reported()
    for _ in range(5):
        async with world.running():
            await trio.sleep(5)
    async with world.running():
        await trio.sleep(11)
    assert (world.task().status, world.types().count("VerdictRecorded")) == ("ACCEPTED", 1)


async def test_a_verdict_is_kept_until_the_journal_takes_it(autojump_clock):
    async with World().running() as world:
        world.runner.results = [result("rework")]
        await world.reported()
        await trio.sleep(1)
        world.store.failures = [Refused("storage", "full")] * 4
        await trio.sleep(120)
        assert (world.task().status, len(world.runner.started)) == ("REWORK", 1)


async def test_a_verdict_that_can_never_be_recorded_reaches_the_inbox(autojump_clock):
    async with World().running() as world:
        world.store.refuses = "VerdictRecorded"
        await world.reported()
        await trio.sleep(600)
        entry = world.task().needs_user
        assert (entry.reason, "could not be recorded" in entry.detail, len(world.runner.started)) == (
            "no_verdict",
            True,
            2,
        )
