"""Autopilot: hands ready tasks to executors, within each project's concurrency and budgets."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.clock import Alarm
from verdictd.actors.ports import Assignment, Backlog, CannotDispatch, Workshop
from verdictd.actors.supervisor import Supervisor
from verdictd.protocol.autopilot.mandate import is_wanted
from verdictd.protocol.commands import FinishRun, HoldTask, Take
from verdictd.protocol.events import DispatchPaused, DispatchResumed, Grant, Record, RegistryEvent
from verdictd.protocol.identity import TIMER, Actor, Origin
from verdictd.protocol.limits import LEASE_S_DEFAULT
from verdictd.protocol.policy import DispatchPolicy
from verdictd.protocol.refusals import Refused
from verdictd.protocol.runs import ExecutorRun, Pause, Spend, day_around
from verdictd.protocol.tasks.task import NOT_DISPATCHED, Task

_RETRY = timedelta(seconds=5)
log = structlog.get_logger()


@dataclass(eq=False)
class ActiveRun:
    task: Task
    minutes_max: float
    started_at: datetime
    holder: Actor | None = None
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Dispatcher:
    def __init__(self, supervisor: Supervisor, group: TaskGroup, backlog: Backlog, workshop: Workshop) -> None:
        self.runs: dict[str, ActiveRun] = {}
        self._supervisor, self._group, self._backlog, self._workshop = supervisor, group, backlog, workshop
        self._ledger, self._registry = supervisor.ledger, supervisor.ledger.registry
        self._alarm = Alarm(self._ledger.clock)
        self._turns = itertools.count(1)
        self._last_turn: dict[str, int] = {}
        self._quiet_until: dict[str, datetime] = {}
        """An outage hits every task of a project alike, so the others wait with the one that met it."""

    async def run(self) -> None:
        self._ledger.feed.listen(self._follow)
        for task in self._backlog.held_by_executors():
            assert task.lease
            await self._finish(task, task.lease.holder, ExecutorRun("interrupted", "The daemon stopped."))
        try:
            await self._keep_filling()
        finally:
            with anyio.CancelScope(shield=True):
                await self._workshop.tidy(keep=self.runs)

    async def _keep_filling(self) -> None:
        while True:
            self._alarm.reset()
            now = self._ledger.clock.now()
            try:
                await self._workshop.tidy(keep=self.runs)
                await self._fill(now)
                times = [self._backlog.next_due(now), *(pause.until for pause in self._registry.pauses.values())]
            except Exception:
                log.exception("dispatch_failed")
                times = [now + _RETRY]
            await self._alarm.wait_until(
                min((t for t in (*times, *self._quiet_until.values()) if t and t > now), default=None)
            )

    def wake(self) -> None:
        self._alarm.ring()

    def spent_today(self, project: str) -> Spend:
        midnight = day_around(self._ledger.clock.now())[0]
        return self._backlog.spent(project, max(midnight, self._registry.budget_renewed_at.get(project, midnight)))

    def _follow(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        if isinstance(records[0].event, RegistryEvent):
            self.wake()
        for task in tasks:
            if task.dispatch != NOT_DISPATCHED or (task.ai_eligible and self._policy(task.project).executor):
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
        while projects and len(self.runs) < self._workshop.executors_max:
            project = min(projects, key=lambda name: (len(self._running_in(name)), self._last_turn.get(name, 0)))
            if not await self._start_next(project, now):
                projects.remove(project)

    async def _start_next(self, project: str, now: datetime) -> bool:
        """False when the project has nothing more to start for now."""
        policy, running = self._policy(project), self._running_in(project)
        # Work holds its place until it has landed, or the next task would start from a tip that is about to move.
        places = {run.task.id for run in running} | {task.id for task in self._backlog.on_their_way(project)}
        if self._quiet_until.get(project, now) > now or len(places) >= policy.concurrency:
            return False
        offered = self._backlog.offered(project, policy.agent_tasks, now, len(running) + 1)
        task = next((task for task in offered if task.id not in self.runs), None)
        if task is None or await self._is_paused(project, task, now):
            return False
        spent = self.spent_today(project)
        if limit := spent.exhausts(policy.per_day):
            await self._pause(project, "budget", day_around(now)[1])
            detail = f"Autopilot has spent {project}'s budget of {limit} a day, and has paused before this task."
            await self._supervisor.ask(task.id, HoldTask("budget", detail), TIMER)
            return False
        # What the runs under way may still use is not handed out twice.
        spent += Spend(runs=len(running), minutes=sum(run.minutes_max for run in running))
        if spent.exhausts(policy.per_day):
            return False
        self._last_turn[project] = next(self._turns)
        await self._start(task, policy.per_day.minutes - spent.minutes)
        return True

    async def _is_paused(self, project: str, first: Task, now: datetime) -> bool:
        """A pause for a fault ends when its entry leaves the inbox. If the fault remains, the next task says so."""
        pause = self._registry.pause(project, now)
        is_told = self._running_in(project) or (first.inbox and first.inbox.reason == "cannot_dispatch")
        if pause and pause.reason == "cannot_dispatch" and not is_told:
            async with self._ledger.registry_turn() as registry:
                if registry.pause(project, now) is pause:
                    await self._ledger.record(DispatchResumed(project), TIMER, project=project)
        return self._registry.pause(project, now) is not None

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
                await anyio.sleep(_RETRY.total_seconds() if getattr(error, "code", "storage") == "storage" else 0)
            finally:
                del self.runs[run.task.id]
                self.wake()

    async def _take_and_execute(self, run: ActiveRun) -> None:
        task, clock = run.task, self._ledger.clock
        try:
            assignment = await self._workshop.assign(task)
        except CannotDispatch as problem:
            await self._stop_dispatching(task)
            await self._supervisor.ask(task.id, HoldTask("cannot_dispatch", str(problem)), TIMER)
            return
        except Refused as refusal:
            await self._supervisor.ask(task.id, HoldTask("executor_failed", refusal.message), TIMER)
            return
        holder = Actor(f"executor-{clock.now().isoformat()}-{next(self._turns)}", "agent", assignment.executor)
        # No lease id exists for this lease, so only this run can use it.
        lease = Grant(lease_digest=holder.id, lease_seconds=LEASE_S_DEFAULT, auto_renew=True)
        take = Take(executor=assignment.executor, lease=lease, base_commit=assignment.base, branch=assignment.branch)
        with self._supervisor.presence.connected(holder.id):
            taken = (await self._supervisor.ask(task.id, take, Origin(holder, "autopilot"))).task
            assert taken
            run.task, run.holder = taken, holder
            result = await self._execute(run, assignment)
            if result.ending == "cannot_start":
                await self._stop_dispatching(task)
            after = await self._finish(taken, holder, result)
        if result.ending == "outage" and (retry_at := after.dispatch.retries.not_before):
            self._quiet_until[task.project] = retry_at

    async def _execute(self, run: ActiveRun, assignment: Assignment) -> ExecutorRun:
        began = anyio.current_time()
        with run.scope:
            try:
                if _still_stands(run, self._ledger.store.task(run.task.id)):
                    return await assignment.execute(run.task, run.minutes_max * 60)
            except CannotDispatch as problem:
                return ExecutorRun("cannot_start", str(problem))
            except Exception as crash:
                log.exception("executor_run_crashed")
                return ExecutorRun("crashed", f"The run broke down: {crash!r}", anyio.current_time() - began)
        return ExecutorRun("interrupted", seconds=anyio.current_time() - began)

    async def _finish(self, task: Task, holder: Actor, result: ExecutorRun) -> Task:
        finish = FinishRun(result, task.criteria_version, self._workshop.retry_delay_s)
        after = (await self._supervisor.record_result(task.id, finish, Origin(holder, "autopilot"))).task
        assert after
        return after

    async def _stop_dispatching(self, task: Task) -> None:
        """What keeps this task from starting would keep all, and one entry in the inbox says it as well as ten."""
        if task.dispatch.requested_executor is None:
            await self._pause(task.project, "cannot_dispatch")

    async def _pause(
        self, project: str, reason: Literal["budget", "cannot_dispatch"], until: datetime | None = None
    ) -> None:
        async with self._ledger.registry_turn() as registry:
            if not registry.pause(project, self._ledger.clock.now()):
                await self._ledger.record(DispatchPaused(project, Pause(reason, until)), TIMER, project=project)


def _still_stands(run: ActiveRun, task: Task | None) -> bool:
    """Whether the run holds the task, which is still wanted, under the criteria that it was given."""
    if task is None or task.lease is None or task.lease.holder != run.holder:
        return False
    return is_wanted(task) and task.criteria_version == run.task.criteria_version
