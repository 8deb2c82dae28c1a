import pytest
import trio
from msgspec.structs import replace

from tests.support.memory import AUTHOR, USER, World, draft_command, take_command
from verdictd.protocol import commands as cmd
from verdictd.protocol.limits import MAILBOX_SIZE_MAX
from verdictd.protocol.refusals import Refused


async def race(world, calls):
    """Each call's refusal code, or "ok"."""
    codes = []

    async def one(task_id, command):
        try:
            await world.ask(task_id, command)
            codes.append("ok")
        except Refused as refusal:
            codes.append(refusal.code)

    async with trio.open_nursery() as nursery:
        for call in calls:
            nursery.start_soon(one, *call)
    return codes


async def test_a_full_mailbox_refuses_and_other_tasks_go_on(autojump_clock):
    async with World().running() as world:
        await world.held()
        flood = [("app/a", cmd.RenewLease("app/a"))] * (3 * MAILBOX_SIZE_MAX)
        codes = await race(world, [*flood, ("app/b", draft_command())])
        assert set(codes) == {"ok", "busy"}
        assert codes.count("ok") - 1 == world.types().count("LeaseRenewed") >= MAILBOX_SIZE_MAX
        assert world.task("app/b")


async def test_only_a_task_with_a_timer_keeps_its_actor(autojump_clock):
    async with World().running() as world:
        await world.ask("app/draft", draft_command())
        await world.reported("app/closed")
        await world.held("app/held")
        await trio.sleep(60)
        assert len(world.supervisor._actors) == 1


async def test_a_crash_fails_one_command_and_the_actor_goes_on(autojump_clock):
    async with World().running() as world:
        await world.held(seconds=10)
        world.store.failures = [ZeroDivisionError()]
        with pytest.raises(ZeroDivisionError):
            await world.ask("app/a", cmd.ReleaseTask("app/a"))
        await trio.sleep(11)
        assert world.types()[-1] == "LeaseExpired"


async def test_racing_links_never_close_a_cycle(autojump_clock):
    async with World().running() as world:
        ids = [f"app/{number}" for number in range(6)]
        for task_id in ids:
            await world.ask(task_id, draft_command())
        ring = [(one, cmd.LinkTasks(one, other, "blocks")) for one, other in zip(ids, [*ids[1:], ids[0]], strict=True)]
        assert sorted(await race(world, ring)) == ["invalid_argument", *["ok"] * 5]


async def test_accepting_a_blocker_frees_its_dependent_in_the_same_commit(autojump_clock):
    async with World().running() as world:
        commits = []
        world.ledger.feed.listen(lambda records, tasks: commits.append({record.type for record in records}))
        await world.reported("app/a")
        await world.ask("app/b", draft_command(), USER)
        await world.ask("app/a", cmd.LinkTasks("app/a", "app/b", "blocks"))
        assert await race(world, [("app/b", take_command())]) == ["blocked"]
        await trio.sleep(60)
        assert {"Accepted", "WaitChanged"} <= commits[-1]
        assert await race(world, [("app/b", take_command())]) == ["ok"]


async def test_a_request_resent_while_it_is_in_flight_or_later_takes_effect_once(autojump_clock):
    async with World().running() as world:
        await world.ask("app/a", draft_command())
        origin, answers = replace(AUTHOR, key="k"), []

        async def send():
            outcome = await world.ledger.once("k", lambda: world.supervisor.ask("app/a", take_command(), origin))
            answers.append(outcome.task)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(send)
            nursery.start_soon(send)
        await world.ask("app/a", cmd.ReleaseTask("app/a"))
        await send()
        assert answers == [answers[0]] * 3
        assert world.types().count("Delegated") == 1
