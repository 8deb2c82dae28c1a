"""The dispatcher on a virtual clock, with executors that only take time."""

from contextlib import asynccontextmanager
from unittest import mock

import anyio
import pytest
import trio

from tests.support.memory import USER, World, draft_command
from verdictd.protocol import events as ev
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.projects.alerts import alerts
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import Assignment, ExecutorRun, LandingResult, day_around

HOUR = 3600


class TimedExecutors:
    running_max, retry_delay_s = 1, 30

    def __init__(self):
        self.started, self.ending, self.seconds = [], ExecutorRun("answered", "CANNOT BE DONE: a test"), 60

    async def assign(self, task):
        return Assignment(
            "timed", "timed", "verdictd/accepted", Pin(commit="c", tree="t", base="base", workdir="/work")
        )

    async def execute(self, task, assignment, seconds_max):
        self.started.append(task.id)
        await anyio.sleep(seconds := min(self.seconds, seconds_max))
        return ExecutorRun(
            self.ending.ending if seconds == self.seconds else "timed_out",
            self.ending.text,
            seconds,
            pin=self.ending.pin,
        )

    async def land(self, task):
        return LandingResult(commit="landed")

    async def tidy(self, keep):
        pass


@asynccontextmanager
async def dispatching(counts, **settings):
    """`counts` tasks in each project."""
    executors = TimedExecutors()
    async with World().running() as world:
        policy = parse_policy({"dispatch": {"executor": "timed", **settings}})
        for name, count in counts.items():
            await world.ledger.record(ev.ProjectRegistered(name=name, root_path=f"/{name}"), USER, project=name)
            await world.ledger.record(ev.PolicySet(policy=policy, project=name), USER, project=name)
            for number in range(count):
                await world.ask(f"{name}/{number}", draft_command(project=name), USER)
                await anyio.sleep(1)
        world.start_autopilot(executors)
        yield world, executors


async def test_projects_take_turns(autojump_clock):
    async with dispatching({"big": 5, "small": 2}) as (_, executors):
        await trio.sleep(HOUR)
        assert executors.started == ["big/0", "small/0", "big/1", "small/1", "big/2", "big/3", "big/4"]


async def test_a_spent_day_ends_at_midnight_and_so_does_its_entry(autojump_clock):
    async with dispatching({"app": 3}, per_day={"runs": 2}) as (world, executors):
        await trio.sleep((day_around(world.now())[1] - world.now()).total_seconds() - 1)
        [entry] = alerts(world.ledger.registry, world.now(), "app")
        assert (len(executors.started), entry.reason, world.task("app/2").needs_user) == (2, "budget", None)
        await trio.sleep(2)
        assert (len(executors.started), alerts(world.ledger.registry, world.now(), "app")) == (3, [])


async def test_runs_side_by_side_share_the_days_minutes(autojump_clock):
    async with dispatching({"app": 5}, concurrency=5, per_task={"minutes": 4}, per_day={"minutes": 10}) as (
        world,
        executors,
    ):
        executors.running_max, executors.seconds = 5, HOUR
        await trio.sleep(HOUR / 2)
        assert [each.event.spent.minutes for each in world.store.records if each.type == "ExecutorRan"] == [2, 4, 4]


async def test_a_long_run_keeps_its_lease(autojump_clock):
    async with dispatching({"app": 1}, per_task={"minutes": 1000}, per_day={"minutes": 1000}) as (world, executors):
        executors.seconds = 12 * HOUR
        await trio.sleep(13 * HOUR)
        assert ("LeaseExpired" in world.types("app/0"), world.task("app/0").status) == (False, "FAILED")


async def test_an_outage_rests_the_project_and_is_bounded(autojump_clock):
    async with dispatching({"app": 1}) as (world, executors):
        executors.ending = ExecutorRun("outage", "429")
        await trio.sleep(24 * HOUR)
        task = world.task("app/0")
        assert (task.needs_user.reason, task.review.returns, len(executors.started) < 25) == (
            "executor_failed",
            0,
            True,
        )


DONE = ExecutorRun("answered", "Done.", pin=Pin(commit="work", tree="work", base="base", workdir="/work"))


@pytest.mark.parametrize(("event", "reason"), [("ReportSubmitted", "executor_failed"), ("Landed", "not_landed")])
async def test_a_result_that_can_never_be_recorded_reaches_the_inbox(autojump_clock, event, reason):
    async with dispatching({"app": 1}) as (world, executors):
        executors.ending, world.store.refuses = DONE, event
        await trio.sleep(HOUR)
        entry = world.task("app/0").needs_user
        assert (entry.reason, "could not be recorded" in entry.detail) == (reason, True)


@pytest.mark.parametrize("query", ["held_by_executors", "offered", "owed_landings"])
async def test_a_background_job_that_crashes_starts_again(autojump_clock, query):
    async with dispatching({"app": 1}) as (world, executors):
        executors.ending = DONE
        with mock.patch.object(world.backlog, query, side_effect=ZeroDivisionError) as broken:
            await trio.sleep(HOUR)
        await trio.sleep(HOUR)
        assert (broken.call_count > 1, world.task("app/0").dispatch.landing) == (True, "landed")
