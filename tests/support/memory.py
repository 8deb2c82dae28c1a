"""The real actors on a virtual clock, with a journal in memory and a scripted runner."""

import sqlite3
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio

from verdictd.actors.clock import WallClock
from verdictd.actors.dispatcher import Dispatcher
from verdictd.actors.lander import Lander
from verdictd.actors.ledger import Ledger
from verdictd.actors.restarts import keep_running
from verdictd.actors.reviews import Reviews
from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.journal.projections import dispatch, recurring
from verdictd.daemon.journal.projections import tasks as task_table
from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import PERSON, Actor, Origin, digest
from verdictd.protocol.review.results import Opinion, Pin, ReviewResult
from verdictd.protocol.review.verdict import Verdict

_PROJECTIONS = (task_table, dispatch, recurring)
START = datetime(2030, 1, 1, tzinfo=UTC)
USER = Origin(PERSON, "cli")
AUTHOR = Origin(Actor("author", "agent", "author"), "mcp")
OTHER = Origin(Actor("other", "agent", "other"), "mcp")
REVIEWER = Origin(Actor("outside", "reviewer", "outside"), "mcp")


def draft_command(**fields):
    fields = {"project": "app", "title": "Title", "task_text": "Text", "ai_eligible": True} | fields
    return cmd.Draft(cmd.DraftTask(**fields))


def take_command(lease_id="lease", seconds=600, auto_renew=False):
    grant = ev.Grant(lease_digest=digest(lease_id), lease_seconds=seconds, auto_renew=auto_renew)
    return cmd.Take(executor="inline", lease=grant)


def report_command(task, **fields):
    pin = Pin(commit=f"commit{task.work.round}", tree=f"tree{task.work.round}", base="base", workdir="/work")
    return cmd.Report(cmd.SubmitReport(task.id, report="Done.", **fields), pin, task.updated_at)


def opinion(ruling, reviewer="model", **fields):
    return Opinion(reviewer=reviewer, verdict=Verdict(verdict=ruling, evidence="I ran it", **fields))


def result(ruling):
    return ReviewResult(opinions=(opinion(ruling),))


class MemoryStore:
    def __init__(self):
        self.records, self.tasks, self.failures = [], {}, []
        self.refuses = None
        """A type of event that can never be stored."""
        self.db = sqlite3.connect(":memory:")
        for statement in (each for module in _PROJECTIONS for table in module.TABLES.values() for each in table):
            self.db.execute(statement)

    async def append(self, records, tasks):
        with anyio.CancelScope(shield=True):
            await anyio.lowlevel.checkpoint()
        if self.failures:
            raise self.failures.pop(0)
        if any(record.type == self.refuses for record in records):
            raise ValueError("it cannot be stored")
        self.keep(records, tasks)

    def keep(self, records, tasks):
        for record in records:
            self.records.append(record)
            record.seq = len(self.records)
        self.tasks |= {task.id: task for task in tasks}
        for module in _PROJECTIONS:
            module.project(self.db, records, tasks)

    def task(self, task_id):
        return self.tasks.get(task_id)

    def history(self, task_id):
        return [record for record in self.records if record.task_id == task_id]

    def task_text(self, task_id):
        return "Text"

    def enactments(self, record):
        return []

    def records_with_key(self, key):
        return [record for record in self.records if record.key == key]

    def registry_records(self):
        return [record for record in self.records if isinstance(record.event, ev.RegistryEvent)]

    def active_task_ids(self):
        return [task.id for task in self.tasks.values() if task.is_active]

    def blocks_transitively(self, blocker_id, blocked_id):
        onward = self.tasks[blocker_id].links.blocks if blocker_id in self.tasks else ()
        return blocker_id == blocked_id or any(self.blocks_transitively(each, blocked_id) for each in onward)


class ScriptedRunner:
    def __init__(self):
        self.results, self.seconds = [], 10
        self.started, self.running, self.most_at_once = [], 0, 0

    async def run(self, task, on_stage):
        self.started.append(task.id)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        try:
            on_stage("reviewer")
            await anyio.sleep(self.seconds)
        finally:
            self.running -= 1
        answer = self.results.pop(0) if self.results else result("accept")
        if isinstance(answer, Exception):
            raise answer
        return answer


class World:
    """Outlives the daemons that run in it."""

    def __init__(self):
        self.store, self.runner = MemoryStore(), ScriptedRunner()
        self.slept = timedelta()
        self._began = anyio.current_time()

    def now(self):
        return START + timedelta(seconds=anyio.current_time() - self._began) + self.slept

    @asynccontextmanager
    async def running(self):
        async with anyio.create_task_group() as group:
            self.group, self.ledger = group, Ledger(self.store, WallClock(self.now))
            self.supervisor = Supervisor(self.ledger, group)
            self.reviews = Reviews(self.supervisor, group, self.runner.run, concurrency=2, retry_delay_s=30)
            await self.ledger.record(ev.ProjectRegistered(name="app", root_path="/work"), USER, project="app")
            self.supervisor.resume()
            self.reviews.resume()
            yield self
            group.cancel_scope.cancel()

    def start_autopilot(self, executors):
        """It finds its tasks through the real projections."""
        self.backlog = dispatch.JournalBacklog(self.store.db)
        Lander(self.supervisor, self.group, self.backlog, executors).resume()
        self.group.start_soon(
            keep_running, "dispatch", Dispatcher(self.supervisor, self.group, self.backlog, executors).run
        )

    async def ask(self, task_id, command, origin=AUTHOR):
        return (await self.supervisor.ask(task_id, command, origin)).task

    async def held(self, task_id="app/a", **lease):
        await self.ask(task_id, draft_command(), USER)
        return await self.ask(task_id, take_command(**lease))

    async def reported(self, task_id="app/a"):
        return await self.ask(task_id, report_command(await self.held(task_id)))

    def task(self, task_id="app/a"):
        return self.store.task(task_id)

    def types(self, task_id="app/a"):
        return [record.type for record in self.store.history(task_id)]
