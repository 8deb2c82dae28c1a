from datetime import timedelta

import trio

from tests.support.memory import AUTHOR, OTHER, World, report_command, result, take_command
from verdictd.protocol import commands as cmd
from verdictd.protocol.refusals import Refused

HOUR = 3600


async def test_a_silent_holder_loses_the_lease_on_time(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=600)
        await trio.sleep(599)
        assert world.task().holding.lease
        await trio.sleep(2)
        assert (world.task().status, world.task().holding.lease) == ("DELEGATED", None)
        assert (await world.ask("app/a", take_command("next"), OTHER)).holding.lease.holder.id == "other"


async def test_a_connected_holder_keeps_it_until_it_disconnects(autojump_clock):
    async with World().running() as world:
        with world.supervisor.presence.connected("author"):
            await world.held(seconds=600, auto_renew=True)
            await trio.sleep(3 * 600)
            assert "LeaseExpired" not in world.types()
        await trio.sleep(601)
        assert world.types()[-1] == "LeaseExpired"


async def test_renewal_stops_after_eight_hours_without_a_call(autojump_clock):
    async with World().running() as world:
        with world.supervisor.presence.connected("author"):
            await world.held(seconds=600, auto_renew=True)
            await trio.sleep(7 * HOUR)
            world.supervisor.note_call("app/a", "author")
            await trio.sleep(7 * HOUR)
            world.supervisor.note_call("app/a", "other")
            assert world.task().holding.lease
            await trio.sleep(1.2 * HOUR)
            assert world.task().holding.lease is None


async def test_the_timer_of_an_earlier_deadline_changes_nothing(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=600)
        await trio.sleep(500)
        await world.ask("app/a", cmd.RenewLease("app/a"))
        await trio.sleep(500)
        assert world.task().holding.lease


async def test_the_latest_holder_may_report_late(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=10)
        await trio.sleep(60)
        assert (await world.ask("app/a", report_command(world.task()), AUTHOR)).status == "REPORTED"


async def test_after_a_restart_only_auto_renewed_leases_get_a_grace(autojump_clock):
    world = World()
    async with world.running():
        await world.held("app/auto", auto_renew=True)
        await world.held("app/back", auto_renew=True)
        await world.held("app/manual")
    await trio.sleep(HOUR)
    async with world.running():
        await trio.sleep(20)
        assert world.task("app/auto").holding.lease
        assert not world.task("app/manual").holding.lease
        await world.ask("app/back", cmd.RenewLease("app/back"))
        await trio.sleep(60)
        assert not world.task("app/auto").holding.lease
        assert world.task("app/back").holding.lease


async def test_a_night_of_sleep_costs_neither_the_lease_nor_the_review(autojump_clock):
    async with World().running() as world:
        with world.supervisor.presence.connected("author"):
            await world.held("app/held", auto_renew=True)
            await world.reported("app/reviewed")
            await trio.sleep(1)
            world.slept = timedelta(hours=9)
            await trio.sleep(HOUR)
            assert "LeaseExpired" not in world.types("app/held")
            assert world.task("app/reviewed").status == "ACCEPTED"


async def test_a_third_expiry_asks_the_person_until_someone_takes_it(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=10)
        for number in range(2):
            await trio.sleep(11)
            assert world.task().needs_user is None
            await world.ask("app/a", take_command(str(number), seconds=10))
        await trio.sleep(11)
        assert world.task().needs_user.reason == "abandoned"
        assert (await world.ask("app/a", take_command("last"))).needs_user is None


async def test_returned_work_that_nobody_retakes_is_abandoned(autojump_clock):
    async with World().running() as world:
        world.runner.results = [result("rework")]
        await world.reported()
        await trio.sleep(29 * 60)
        assert (world.task().status, world.task().needs_user) == ("REWORK", None)
        await trio.sleep(2 * 60)
        assert world.task().needs_user.reason == "abandoned"
        assert len(world.supervisor._actors) == 0


async def test_an_expiry_that_the_journal_refused_is_tried_again(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=10)
        world.store.failures = [Refused("storage", "full")] * 3
        await trio.sleep(60)
        assert world.types().count("LeaseExpired") == 1
