"""Recurring tasks on a virtual clock, which starts at midnight UTC on Tuesday, 1 January 2030."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from tests.support.memory import USER, World, take_command
from verdictd.actors.scheduler import Scheduler
from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.projects.registry import Recurring
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.recurring import due_at

HOUR = 3600
FIRST = "app/2030-01-01-deps"


def rule(cron="0 9 * * *", time_zone="UTC"):
    return ev.RecurringTaskSet(
        project="app", slug="deps", cron=cron, time_zone=time_zone, title="Update", task_text="Do", ai_eligible=True
    )


@asynccontextmanager
async def scheduling(world, new_rule=None):
    def last_instance(recurring_id):
        world.lookups += 1
        return next(
            (task for task in reversed(world.store.tasks.values()) if task.links.recurring_id == recurring_id), None
        )

    world.lookups = 0
    async with world.running(), anyio.create_task_group() as group:
        group.start_soon(Scheduler(world.supervisor, last_instance).run)
        if new_rule:
            await world.ledger.record(new_rule, USER, project="app")
        yield world
        group.cancel_scope.cancel()


async def test_it_is_drafted_on_time_in_its_zone_and_the_journal_is_not_polled(autojump_clock):
    async with scheduling(World(), rule("0 1 * * *", "Asia/Tokyo")) as world:
        await anyio.sleep(17 * HOUR)
    assert world.task("app/2030-01-02-deps").created_at == datetime(2030, 1, 1, 16, tzinfo=UTC)
    assert world.lookups <= 3


async def test_none_is_drafted_while_the_last_is_open_nor_made_up_for_afterwards(autojump_clock):
    async with scheduling(World(), rule()) as world:
        await anyio.sleep(3 * 24 * HOUR)
        await world.ask(FIRST, cmd.DropTask(FIRST, "not this week"), USER)
        await anyio.sleep(8 * HOUR)
        assert list(world.store.tasks) == [FIRST]
        await anyio.sleep(2 * HOUR)
        assert list(world.store.tasks) == [FIRST, "app/2030-01-04-deps"]


async def test_a_week_offline_gives_one(autojump_clock):
    async with scheduling(World(), rule("0 * * * *")) as world:
        pass
    await anyio.sleep(7 * 24 * HOUR + 60)
    async with scheduling(world):
        await anyio.sleep(1)
        [task_id] = world.store.tasks
        await world.ask(task_id, cmd.DropTask(task_id, "done by hand"), USER)
        await anyio.sleep(HOUR / 2)
        assert list(world.store.tasks) == [task_id]
        await anyio.sleep(HOUR / 2)
        assert list(world.store.tasks) == [task_id, f"{task_id}-2"]


async def test_it_is_drafted_within_a_minute_of_waking(autojump_clock):
    async with scheduling(World(), rule()) as world:
        await anyio.sleep(1)
        world.slept += timedelta(hours=12)
        await anyio.sleep(60)
        assert list(world.store.tasks) == [FIRST]


async def test_a_failed_instance_and_then_its_successor_hold_back_the_next(autojump_clock):
    async with scheduling(World(), rule()) as world:
        await anyio.sleep(10 * HOUR)
        await world.ask(FIRST, take_command())
        await world.ask(FIRST, cmd.MarkFailed(FIRST, "no network"))
        await anyio.sleep(24 * HOUR)
        await world.ask(FIRST, cmd.Resolve(cmd.ResolveTask(FIRST, "continue"), f"{FIRST}-2", "Do", ""), USER)
        await anyio.sleep(24 * HOUR)
        assert list(world.store.tasks) == [FIRST, f"{FIRST}-2"]


async def test_a_failed_write_is_tried_again_and_a_stopped_rule_drafts_nothing(autojump_clock):
    async with scheduling(World(), rule()) as world:
        world.store.failures.append(Refused("storage", "The disk is full."))
        await anyio.sleep(10 * HOUR)
        assert world.task(FIRST).created_at == datetime(2030, 1, 1, 9, 1, tzinfo=UTC)
        await world.ask(FIRST, cmd.DropTask(FIRST, "not needed"), USER)
        await world.ledger.record(ev.RecurringTaskStopped("app/deps"), USER, project="app")
        await anyio.sleep(48 * HOUR)
        assert list(world.store.tasks) == [FIRST]


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ("2030-03-30T12:00Z", "2030-03-31T01:00Z"),  # 02:30 is skipped that night, so it is due at 03:00
        ("2030-10-26T12:00Z", "2030-10-27T00:30Z"),  # 02:30 comes twice that night
        ("2030-10-27T01:10Z", "2030-10-28T01:30Z"),  # and the second does not count
    ],
)
def test_a_change_of_clocks_neither_skips_nor_repeats_it(after, due):
    recurring = Recurring(rule("30 2 * * *", "Europe/Berlin"), USER.actor, datetime.fromisoformat(after))
    assert due_at(recurring, None) == datetime.fromisoformat(due)
