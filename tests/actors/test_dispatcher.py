"""The dispatcher on a virtual clock, with executors that only take time."""

import sqlite3
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import trio

from tests.support.memory import USER, World, draft_command
from verdictd.actors.dispatcher import Dispatcher
from verdictd.daemon.journal.backlog import JournalBacklog
from verdictd.daemon.journal.projections import dispatch, tasks
from verdictd.protocol import events as ev
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.runs import ExecutorRun, day_around

HOUR = 3600


class TimedWorkshop:
    executors_max, retry_delay_s = 1, 30

    def __init__(self):
        self.started, self.ending, self.seconds = [], ExecutorRun("answered", "CANNOT BE DONE: a test"), 60

    async def assign(self, task):
        return SimpleNamespace(executor="timed", branch="verdictd/accepted", base="base", execute=self.execute)

    async def execute(self, task, seconds_max):
        self.started.append(task.id)
        await anyio.sleep(seconds := min(self.seconds, seconds_max))
        return ExecutorRun(self.ending.ending if seconds == self.seconds else "timed_out", self.ending.text, seconds)

    async def tidy(self, keep):
        pass


@asynccontextmanager
async def dispatching(counts, **settings):
    """`counts` tasks in each project, found through the real projections."""
    db, workshop = sqlite3.connect(":memory:"), TimedWorkshop()
    for statement in (each for module in (tasks, dispatch) for table in module.TABLES.values() for each in table):
        db.execute(statement)
    async with World().running() as world, anyio.create_task_group() as group:
        for module in (tasks, dispatch):
            world.ledger.feed.listen(lambda records, changed, module=module: module.project(db, records, changed))
        policy = parse_policy({"dispatch": {"executor": "timed", **settings}})
        for name, count in counts.items():
            await world.ledger.record(ev.ProjectRegistered(name=name, root_path=f"/{name}"), USER, project=name)
            await world.ledger.record(ev.PolicySet(policy=policy, project=name), USER, project=name)
            for number in range(count):
                await world.ask(f"{name}/{number}", draft_command(project=name), USER)
                await anyio.sleep(1)
        group.start_soon(Dispatcher(world.supervisor, group, JournalBacklog(SimpleNamespace(db=db)), workshop).run)
        yield world, workshop
        group.cancel_scope.cancel()


async def test_projects_take_turns(autojump_clock):
    async with dispatching({"big": 5, "small": 2}) as (_, workshop):
        await trio.sleep(HOUR)
        assert workshop.started == ["big/0", "small/0", "big/1", "small/1", "big/2", "big/3", "big/4"]


async def test_a_spent_day_ends_at_midnight_and_so_does_its_entry(autojump_clock):
    async with dispatching({"app": 3}, per_day={"runs": 2}) as (world, workshop):
        await trio.sleep((day_around(world.now())[1] - world.now()).total_seconds() - 1)
        assert (len(workshop.started), world.task("app/2").needs_user.reason) == (2, "budget")
        await trio.sleep(2)
        assert (len(workshop.started), world.task("app/2").needs_user) == (3, None)


async def test_runs_side_by_side_share_the_days_minutes(autojump_clock):
    async with dispatching({"app": 5}, concurrency=5, per_task={"minutes": 4}, per_day={"minutes": 10}) as (
        world,
        workshop,
    ):
        workshop.executors_max, workshop.seconds = 5, HOUR
        await trio.sleep(HOUR / 2)
        assert [each.event.spent.minutes for each in world.store.records if each.type == "ExecutorRan"] == [2, 4, 4]


async def test_a_long_run_keeps_its_lease(autojump_clock):
    async with dispatching({"app": 1}, per_task={"minutes": 1000}, per_day={"minutes": 1000}) as (world, workshop):
        workshop.seconds = 12 * HOUR
        await trio.sleep(13 * HOUR)
        assert ("LeaseExpired" in world.types("app/0"), world.task("app/0").status) == (False, "FAILED")


async def test_an_outage_rests_the_project_and_is_bounded(autojump_clock):
    async with dispatching({"app": 1}) as (world, workshop):
        workshop.ending = ExecutorRun("outage", "429")
        await trio.sleep(24 * HOUR)
        task = world.task("app/0")
        assert (task.needs_user.reason, task.returns, len(workshop.started) < 25) == ("executor_failed", 0, True)
