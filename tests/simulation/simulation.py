"""The real actors on a virtual clock with a shuffled scheduler, under faults. One seed gives one run, exactly."""

import sys
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from random import Random

import pytest_trio.plugin  # noqa: F401
import structlog
import trio
import trio.testing
from hypothesis import HealthCheck, given, settings, strategies
from msgspec.structs import replace

from tests.simulation.clients import CALLERS, Clients
from tests.simulation.executors import FaultyExecutors
from tests.simulation.model import Broken, Injected, Model, require
from tests.support.memory import USER, MemoryStore, World
from verdictd.actors.scheduler import Scheduler
from verdictd.daemon.journal.projections.recurring import last_instance
from verdictd.protocol import events as ev
from verdictd.protocol.identity import digest
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Flag, Gate, Opinion, ReviewResult
from verdictd.protocol.review.verdict import Verdict
from verdictd.protocol.tasks.apply import replay

STEPS = 300
_A_DAY = 24 * 3600
_RECURRING = ev.RecurringTaskSet(
    project="auto", slug="again", cron="*/5 * * * *", time_zone="UTC", title="Again", task_text="Text", ai_eligible=True
)


def _policy(**dispatch):
    return parse_policy({"dispatch": {"executor": "any", "concurrency": 3, **dispatch}})


class FaultyStore(MemoryStore):
    """Slow, at times full, at times crashing. The model sees each commit."""

    def __init__(self, simulation):
        super().__init__()
        self._simulation = simulation

    async def append(self, records, tasks):
        simulation, random = self._simulation, self._simulation.random
        with trio.CancelScope(shield=True):
            await trio.sleep(random.choice([0, 0, 0, 0.01, 0.5, 3]))
        if simulation.has_faults and random.random() < 0.06:
            raise random.choice([Refused("storage", "full"), Injected()])
        self.keep(records, tasks)
        simulation.counts.update(record.type for record in records)
        simulation.check(lambda: self._check(records, tasks))

    def _check(self, records, tasks):
        self._simulation.model.commit(records)
        for task in tasks:
            self._simulation.model.agrees_with(task)
            require(replay(self.history(task.id)) == task, "a replay equals the live state")


class FaultyRunner:
    """Reviewers that are slow, dead, babbling, rate-limited or honest."""

    def __init__(self, simulation):
        self._simulation = simulation
        self._running = 0

    async def run(self, task, on_stage):
        simulation, random = self._simulation, self._simulation.random
        self._running += 1
        try:
            simulation.check(lambda: require(self._running <= 2, "reviews keep to their concurrency"))
            await trio.sleep(random.choice([0, 1, 10, 100, 1200]))
        finally:
            self._running -= 1
        kinds = ["accept", "accept", "rework", "rework", "rework", "red", "flagged", "failed"]
        kind = random.choice(kinds + ["dead", "babbling", "outage", "half a panel"] * simulation.has_faults)
        evidence = f"{task.id} round {task.work.round} criteria {task.criteria.version} says {kind}"
        silent = Opinion(reviewer="silent", problem=kind, is_outage=kind == "outage")
        ruling = kind if kind in ("rework", "failed") else "accept"
        spoken = Opinion(reviewer="model", verdict=Verdict(verdict=ruling, evidence=evidence))
        if kind == "dead":
            raise Injected
        if kind == "accept":
            simulation.model.honest_accepts.add(evidence)
        gate = {"red": Gate(returns=("red",)), "flagged": Gate(flags=(Flag("F1", "skipped"),))}.get(kind, Gate())
        opinions = {"babbling": (silent,), "outage": (silent,), "half a panel": (spoken, silent)}.get(kind, (spoken,))
        return ReviewResult(gate=gate, opinions=opinions)


class Simulation:
    def __init__(self, seed):
        self.random, self.model, self.counts = Random(seed), Model(), Counter()
        self.has_faults, self.broken = True, None
        self._steps = 0
        self._sent = []

    def check(self, invariant):
        """The actors survive any exception, so a broken promise is kept here and raised from outside them."""
        try:
            if not self.broken:
                invariant()
        except Broken as broken:
            self.broken = broken

    def on_log(self, logger, method, entry):
        """The actors log an exception that they survive. Any that the simulation did not cause is a bug."""
        if entry.get("exc_info"):
            error = sys.exception()
            is_ours = isinstance(error, Injected) or getattr(error, "code", None) == "storage"
            self.check(lambda: require(is_ours, f"nothing crashes by itself: {error!r}"))
        raise structlog.DropEvent

    async def run(self):
        world = self._world = World()
        world.store, world.runner = FaultyStore(self), FaultyRunner(self)
        self._executors = FaultyExecutors(self)
        self._clients = Clients(self.random, world.store)
        while self._steps < STEPS and not self.broken:
            await self._one_daemons_life(self.random.randrange(20, STEPS))
            await trio.sleep(self.random.choice([0, 1, 30, 3600]))
        self.has_faults = False
        async with world.running():
            await self._start_autopilot()
            await self._settle()

    async def _start_autopilot(self):
        world = self._world
        for event in (
            ev.ProjectRegistered(name="auto", root_path="/auto"),
            ev.PolicySet(policy=_policy(per_day={"runs": self.random.choice([3, 30])}), project="auto"),
            _RECURRING,
        ):
            await self._set(event)
        world.start_autopilot(self._executors)
        world.group.start_soon(Scheduler(world.supervisor, partial(last_instance, world.store.db)).run)

    async def _set(self, event):
        async with self._world.ledger.registry_turn():
            await self._world.ledger.record(event, USER, project="auto")

    async def _one_daemons_life(self, steps):
        world, random = self._world, self.random
        self.has_faults = False
        async with world.running(), trio.open_nursery() as calls:
            await self._start_autopilot()
            self.has_faults = True
            connections = {caller.actor.id: ExitStack() for caller in CALLERS}
            for _ in range(min(steps, STEPS - self._steps)):
                self._steps += 1
                roll = random.random()
                if roll < 0.1:
                    self._toggle(*random.choice(list(connections.items())))
                elif roll < 0.11:
                    world.slept += timedelta(seconds=random.choice([-90, 30, 9 * 3600]))
                    self.model.connected_since = dict.fromkeys(
                        self.model.connected_since, world.now() + timedelta(seconds=120)
                    )
                elif roll < 0.25 and self._sent:
                    calls.start_soon(self._send, *random.choice(self._sent[-8:]))
                else:
                    calls.start_soon(self._send, *self._new_request())
                await trio.sleep(random.choice([0, 0, 0, 0, 0.1, 2, 10, 60]))
            if random.random() < 0.3:
                # Faults also stop with no restart to mend things.
                self.has_faults = False
                for actor_id in list(self.model.connected_since):
                    self._toggle(actor_id, connections[actor_id])
                await self._settle()
            calls.cancel_scope.cancel()
            self.model.connected_since.clear()

    def _toggle(self, actor_id, connection):
        if self.model.connected_since.pop(actor_id, None):
            connection.close()
        else:
            connection.enter_context(self._world.supervisor.presence.connected(actor_id))
            # A clock that is set back must not make the connection look older than it is.
            self.model.connected_since[actor_id] = self._world.now() + timedelta(seconds=120)

    def _new_request(self):
        caller, task_id, command, lease_id = self._clients.next_request()
        origin = replace(caller, key=f"key-{self._steps}")
        self.model.lease_shown[origin.key] = lease_id and digest(lease_id)
        self._sent.append((task_id, command, origin, []))
        return self._sent[-1]

    async def _send(self, task_id, command, origin, answers):
        world, random = self._world, self.random
        await trio.sleep(random.choice([0, 0, 0, 0, 0, 0, 1, 30]))
        # Some callers hang up before the answer.
        with trio.move_on_after(random.choice([0.005, *[_A_DAY] * 9])):
            try:
                outcome = await world.ledger.once(origin.key, lambda: world.supervisor.ask(task_id, command, origin))
            except Refused, Injected:
                return
            answers.append(outcome.task)
            self.check(lambda: require(origin.key in self.model.keys, "a reply means that the event is on disk"))
            self.check(lambda: require(answers[0] == answers[-1], "a resent request gets the first answer"))

    async def _settle(self):
        """The person lifts the day's budget, which also ends a pause, and then stops the recurring task."""
        world = self._world
        await self._set(ev.PolicySet(policy=_policy(per_day={"runs": 1000, "minutes": 10**6}), project="auto"))
        await trio.sleep(600)
        last = last_instance(world.store.db, _RECURRING.recurring_id)
        is_due = last and last.is_closed and not last.inbox and world.now() - last.updated_at > timedelta(minutes=12)
        self.check(lambda: require(not is_due, "a recurring task comes again"))
        await self._set(ev.RecurringTaskStopped(_RECURRING.recurring_id))
        await trio.sleep(3 * _A_DAY)
        for task in self._world.store.tasks.values():
            self.check(lambda task=task: require(self.model.is_settled(task), "no task is stuck in silence"))
        self.check(lambda: require(len(self._world.supervisor._actors) == 0, "a settled task costs no memory"))


def simulate(seed):
    """How often each event happened. Raises `Broken`, with the seed, if a promise does not hold."""
    simulation = Simulation(seed)
    structlog.configure(processors=[simulation.on_log])

    # pytest-trio hands trio's scheduler to hypothesis, which seeds it for the length of a test.
    @given(strategies.none())
    @settings(deadline=None, database=None, max_examples=1, suppress_health_check=list(HealthCheck))
    def run(_):
        try:
            trio.run(simulation.run, clock=trio.testing.MockClock(autojump_threshold=0))
        except Exception as error:
            simulation.broken = simulation.broken or error

    run()
    structlog.reset_defaults()
    if simulation.broken:
        raise Broken(f"seed {seed} breaks: {simulation.broken}") from simulation.broken
    return simulation.counts
