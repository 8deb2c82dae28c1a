"""Executors and landings that are slow, crash, clash or work."""

import trio

from tests.simulation.model import Injected, require
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import Assignment, CannotDispatch, ExecutorRun, LandingResult

RUNNING_MAX = 2


class FaultyExecutors:
    running_max, retry_delay_s = RUNNING_MAX, 30

    def __init__(self, simulation):
        self._simulation, self._random = simulation, simulation.random
        self._running, self._landing, self._runs = 0, 0, 0

    def _pick(self, usual, faults):
        return self._random.choice(usual + faults * self._simulation.has_faults)

    async def assign(self, task):
        await trio.sleep(self._random.choice([0, 2]))
        if error := self._pick([None] * 18, [CannotDispatch("no login"), Refused("invalid_argument", "no base")]):
            raise error
        return Assignment("any", "any", "accepted", Pin(commit="tip", tree="tip", base="tip", workdir="/auto"))

    async def execute(self, task, assignment, seconds_max):
        self._running, self._runs = self._running + 1, self._runs + 1
        pin = Pin(commit=f"run{self._runs}", tree=f"run{self._runs}", base="tip", workdir="/auto")
        try:
            self._simulation.check(lambda: require(self._running <= RUNNING_MAX, "executors keep to their concurrency"))
            await trio.sleep(seconds := min(self._random.choice([0, 5, 60, 2000]), seconds_max))
        finally:
            self._running -= 1
        ending = self._pick(["answered"] * 8, ["crashed", "outage", "cannot_start", None])
        if ending is None:
            raise Injected
        return ExecutorRun(ending, self._random.choice(["Done."] * 8 + ["CANNOT BE DONE: no"]), seconds, pin=pin)

    async def land(self, task):
        simulation, self._landing = self._simulation, self._landing + 1
        try:
            simulation.check(lambda: require(self._landing == 1, "a project lands one task at a time"))
            await trio.sleep(self._random.choice([0, 3, 100]))
        finally:
            self._landing -= 1
        obstacle = self._pick([None] * 3, ["clash", "checked_out", "crash"])
        if task.id in simulation.model.on_branch or obstacle is None:
            simulation.model.on_branch.add(task.id)
            return LandingResult(commit=task.id)
        if obstacle == "crash":
            raise Injected
        return LandingResult(obstacle=obstacle, detail=obstacle)

    async def tidy(self, keep):
        if self._pick([False] * 100, [True]):
            raise Injected
