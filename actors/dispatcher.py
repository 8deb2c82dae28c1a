"""Autopilot: hands ready tasks to executors, within each project's concurrency and budgets."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.clock import Alarm
from verdictd.actors.ports import Backlog, Executors
from verdictd.actors.supervisor import Supervisor
from verdictd.protocol.autopilot.mandate import is_wanted
from verdictd.protocol.commands import FinishRun, HoldTask, TakeForExecutor
from verdictd.protocol.events import DispatchPaused, Grant, Record, RegistryEvent
from verdictd.protocol.identity import TIMER, Actor, Origin
from verdictd.protocol.limits import LEASE_S_DEFAULT
from verdictd.protocol.policy import DispatchPolicy
from verdictd.protocol.refusals import Refused
from verdictd.protocol.runs import Assignment, CannotDispatch, ExecutorRun, Pause, Spend, day_around
from verdictd.protocol.tasks.task import NOT_DISPATCHED, Task

_RETRY_S = 5
log = structlog.get_logger()


@dataclass(eq=False)
class ActiveRun:
    task: Task
    minutes_max: float
    started_at: datetime
    holder: Actor | None = None
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Dispatcher:
    def __init__(self, supervisor: Supervisor, group: TaskGroup, backlog: Backlog, executors: Executors) -> None:
        self.runs: dict[str, ActiveRun] = {}
        self._supervisor, self._group, self._backlog, self._executors = supervisor, group, backlog, executors
        self._ledger, self._registry = supervisor.ledger, supervisor.ledger.registry
        self._alarm = Alarm(self._ledger.clock)
        self._turns = itertools.count(1)
        self._last_turn: dict[str, int] = {}
        self._quiet_until: dict[str, datetime] = {}
        """An outage hits every task of a project alike, so the others wait with the one that met it."""
        self._ledger.feed.listen(self._follow)

    async def run(self) -> None:
        for task in self._backlog.held_by_executors():
            if task.holding.lease and task.id not in self.runs:
                await self._finish(task, task.holding.lease.holder, ExecutorRun("interrupted", "The daemon stopped."))
        try:
            while True:
                self._alarm.reset()
                now = self._ledger.clock.now()
                await self._executors.tidy(keep=self.runs)
                await self._fill(now)
                pauses = (pause.until for pause in self._registry.pauses.values())
                times = (self._backlog.next_due(now), *pauses, *self._quiet_until.values())
                await self._alarm.wait_until(min((time for time in times if time and time > now), default=None))
        finally:
            with anyio.CancelScope(shield=True):
                await self._executors.tidy(keep=self.runs)

    def wake(self) -> None:
        self._alarm.ring()

    def spent_today(self, project: str) -> Spend:
        midnight = day_around(self._ledger.clock.now())[0]
        return self._backlog.spent(project, max(midnight, self._registry.budget_renewed_at.get(project, midnight)))

    def _follow(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        if isinstance(records[0].event, RegistryEvent):
            self.wake()
        for task in tasks:
            if task.dispatch != NOT_DISPATCHED or (task.offer.ai_eligible and self._policy(task.project).executor):
                self.wake()
            run = self.runs.get(task.id)
            if run and run.holder and not _still_stands(run, task):
                run.scope.cancel()

    def _policy(self, project: str) -> DispatchPolicy:
        return self._registry.policy(project).policy.dispatch

    def _running_in(self, project: str) -> list[ActiveRun]:
        return [run for run in self.runs.values() if run.task.project == project]

    async def _fill(self, now: datetime) -> None:
        for task in self._backlog.requested(now):
            if task.id not in self.runs:
                await self._start(task, self._policy(task.project).per_task.minutes)
        projects = [name for name in self._registry.projects if self._policy(name).executor]
        while projects and len(self.runs) < self._executors.running_max:
            project = min(projects, key=lambda name: (len(self._running_in(name)), self._last_turn.get(name, 0)))
            if not await self._start_next(project, now):
                projects.remove(project)

    async def _start_next(self, project: str, now: datetime) -> bool:
        """Start a project's next task. Gives False if it has none to start for now."""
        policy, running = self._policy(project), self._running_in(project)
        # Work holds its place until it has landed, or the next task would start from a tip that is about to move.
        places = {run.task.id for run in running} | {task.id for task in self._backlog.on_their_way(project)}
        if self._quiet_until.get(project, now) > now or len(places) >= policy.concurrency:
            return False
        offered = self._backlog.offered(project, policy.agent_tasks, now, len(running) + 1)
        task = next((task for task in offered if task.id not in self.runs), None)
        if task is None or self._registry.pause(project, now):
            return False
        spent = self.spent_today(project)
        if limit := spent.exhausts(policy.per_day):
            detail = f"Autopilot has spent {project}'s budget of {limit} a day, and goes on at midnight."
            await self._pause(project, Pause("budget", day_around(now)[1], detail))
            return False
        # What the runs under way may still use is not handed out twice.
        spent += Spend(runs=len(running), minutes=sum(run.minutes_max for run in running))
        if spent.exhausts(policy.per_day):
            return False
        self._last_turn[project] = next(self._turns)
        await self._start(task, policy.per_day.minutes - spent.minutes)
        return True

    async def _start(self, task: Task, minutes_max: float) -> None:
        budget, spent = self._policy(task.project).per_task, task.dispatch.spent
        if limit := spent.exhausts(budget):
            detail = f"Autopilot has spent the budget of {limit} for one task on it."
            await self._supervisor.ask(task.id, HoldTask("task_budget", detail), TIMER)
            return
        self.runs[task.id] = ActiveRun(task, min(minutes_max, budget.minutes - spent.minutes), self._ledger.clock.now())
        self._group.start_soon(self._conduct, self.runs[task.id])

    async def _conduct(self, run: ActiveRun) -> None:
        with structlog.contextvars.bound_contextvars(task_id=run.task.id):
            try:
                await self._take_and_execute(run)
            except Exception as error:
                # Such as a task that someone else took first, or a journal that cannot be written.
                log.warning("task_not_dispatched", error=repr(error))
                await anyio.sleep(_RETRY_S if getattr(error, "code", "storage") == "storage" else 0)
            finally:
                del self.runs[run.task.id]
                self.wake()

    async def _take_and_execute(self, run: ActiveRun) -> None:
        task, clock = run.task, self._ledger.clock
        # What keeps one task from starting would keep all, unless the person named this task's executor.
        pauses = task.dispatch.requested_executor is None
        try:
            assignment = await self._executors.assign(task)
        except (CannotDispatch, Refused) as problem:
            if pauses and isinstance(problem, CannotDispatch):
                await self._pause(task.project, Pause("cannot_dispatch", detail=str(problem)))
            else:
                await self._supervisor.ask(task.id, HoldTask("executor_failed", str(problem)), TIMER)
            return
        holder = Actor(f"executor-{clock.now().isoformat()}-{next(self._turns)}", "agent", assignment.label)
        # No lease id exists for this lease, so only this run can use it.
        lease = Grant(lease_digest=holder.id, lease_seconds=LEASE_S_DEFAULT, auto_renew=True)
        take = TakeForExecutor(holder.name, lease, assignment.branch, assignment.start.base)
        with self._supervisor.presence.connected(holder.id):
            taken = (await self._supervisor.ask(task.id, take, Origin(holder, "autopilot"))).task
            assert taken
            run.task, run.holder = taken, holder
            result = await self._execute(run, assignment)
            if pauses and result.ending == "cannot_start":
                with suppress(Refused):  # The disk is failing, and the next run will pause it.
                    await self._pause(task.project, Pause("cannot_dispatch", detail=result.text))
            after = await self._finish(taken, holder, result)
        if result.ending == "outage" and (retry_at := after.dispatch.retries.not_before):
            self._quiet_until[task.project] = retry_at

    async def _execute(self, run: ActiveRun, assignment: Assignment) -> ExecutorRun:
        began = anyio.current_time()
        with run.scope:
            try:
                if _still_stands(run, self._ledger.store.task(run.task.id)):
                    return await self._executors.execute(run.task, assignment, run.minutes_max * 60)
            except CannotDispatch as problem:
                return ExecutorRun("cannot_start", str(problem))
            except Exception as crash:
                log.exception("executor_run_crashed")
                return ExecutorRun("crashed", f"The run broke down: {crash!r}", anyio.current_time() - began)
        return ExecutorRun("interrupted", seconds=anyio.current_time() - began)

    async def _finish(self, task: Task, holder: Actor, result: ExecutorRun) -> Task:
        def finish(run: ExecutorRun) -> FinishRun:
            return FinishRun(run, task.criteria.version, self._executors.retry_delay_s)

        def breakdown(problem: str) -> FinishRun:
            return finish(ExecutorRun("crashed", problem, result.seconds))

        outcome = await self._supervisor.record_result(task.id, finish(result), Origin(holder, "autopilot"), breakdown)
        assert outcome.task
        return outcome.task

    async def _pause(self, project: str, pause: Pause) -> None:
        async with self._ledger.registry_turn() as registry:
            if not registry.pause(project, self._ledger.clock.now()):
                await self._ledger.record(DispatchPaused(project, pause), TIMER, project=project)


def _still_stands(run: ActiveRun, task: Task | None) -> bool:
    """Say whether the run holds the task, which is still wanted, under the criteria that it was given."""
    if task is None or task.holding.lease is None or task.holding.lease.holder != run.holder:
        return False
    return is_wanted(task) and task.criteria.version == run.task.criteria.version
