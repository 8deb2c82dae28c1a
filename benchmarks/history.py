"""A year of work in ten projects, put through the real rules and the real journal.

A task has 1 KB of text, a 2 KB report, two renewals and a review, which makes ten events. One in ten is returned once.
One in a hundred is left on offer, one in a thousand has failed and one in a thousand waits for the person.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import anyio

from benchmarks.measure import SCRATCH
from benchmarks.texts import prose, words
from tests.support.daemon import TestDaemon
from verdictd.actors.ledger import Ledger
from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.journal.journal import open_journal
from verdictd.protocol import commands as cmd
from verdictd.protocol.events import Grant, ProjectRegistered
from verdictd.protocol.identity import PERSON, REVIEW, Actor, Origin, digest
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Opinion, Pin, ReviewResult
from verdictd.protocol.review.verdict import Ruling, Verdict
from verdictd.protocol.tasks.task import Task
from verdictd.protocol.usage import Usage

SMALL, LARGE, PROJECTS = 1_000, 100_000, 10
_AT_ONCE = 100
_YEAR = timedelta(days=365)
_BY_PERSON = Origin(PERSON, "cli")


def task_id_of(number: int) -> str:
    return f"p{number % PROJECTS}/t{number}"


class _Calendar:
    def __init__(self) -> None:
        self.start = self.moment = datetime.now(UTC) - _YEAR

    def now(self) -> datetime:
        self.moment += timedelta(microseconds=1)
        return self.moment

    def awake_since(self) -> datetime:
        return self.start


class _Life:
    def __init__(self, ledger: Ledger, number: int) -> None:
        self.task: Task | None = None
        self._ledger, self._number, self._id = ledger, number, task_id_of(number)
        self._agent = Actor(f"session-{digest(str(number // 20))[:20]}", "agent", "claude-code")
        self._calls = 0

    async def live(self) -> None:
        # The fate goes by the task's place in its project, so that every project has some of each.
        project, fate = self._id.partition("/")[0], self._number // PROJECTS + self._number % PROJECTS * 100
        request = cmd.DraftTask(project=project, title=words(6), task_text=prose(180), ai_eligible=True)
        await self._do(cmd.Draft(request), _BY_PERSON)
        if fate % 100 == 1:
            return
        if fate % 10 == 2:
            await self._round("rework")
        await self._round({3: "failed", 4: None}.get(fate % 1000, "accept"))

    async def _round(self, ruling: Ruling | None) -> None:
        mark = digest(f"{self._id} {self._calls}")
        lease = Grant(lease_digest=mark, lease_seconds=900, auto_renew=True)
        await self._do(cmd.Take(executor="claude", lease=lease, workdir="/nowhere/tree", base_commit=mark))
        for _ in range(2):
            await self._do(cmd.RenewLease(task_id=self._id))
        pin = Pin(commit=mark, tree=mark, base=mark, workdir="/nowhere/tree")
        await self._do(cmd.Report(cmd.SubmitReport(task_id=self._id, report=prose(360)), pin, self.task.updated_at))
        await self._do(cmd.StartReview(self.task.review.number), REVIEW)
        findings = () if ruling == "accept" else (prose(30),)
        verdict = ruling and Verdict(verdict=ruling, evidence=prose(30), architecture="none", findings=findings)
        opinions = (Opinion(reviewer="codex", verdict=verdict, usage=Usage(total_tokens=20_000)),) if verdict else ()
        await self._do(cmd.FinishReview(self.task.review.number, ReviewResult(opinions=opinions), 0), REVIEW)

    async def _do(self, command: cmd.Command, origin: Origin | None = None) -> None:
        self._calls += 1
        origin = origin or Origin(self._agent, "mcp", f"{self._agent.id} {self._number:012x}{self._calls:08x} call")
        await self._ledger.execute(self._id, {self._id: self}, command, origin)


async def _write(path: Path, tasks: int) -> None:
    with open_journal(path) as journal:
        ledger = Ledger(journal, calendar := _Calendar())
        for name in (f"p{number}" for number in range(PROJECTS)):
            await ledger.record(ProjectRegistered(name=name, root_path=f"/nowhere/{name}"), _BY_PERSON, project=name)
        for first in range(0, tasks, _AT_ONCE):
            calendar.moment = calendar.start + _YEAR * first / tasks
            async with anyio.create_task_group() as group:
                for number in range(first, first + _AT_ONCE):
                    group.start_soon(_Life(ledger, number).live)


def _build(folder: Path, tasks: int) -> None:
    print(f"Building a journal of {tasks:,} tasks and its search index, once, in {folder}")
    with closing(TestDaemon()) as daemon:
        anyio.run(_write, daemon.home.journal, tasks, backend="trio")
        daemon.start()
        wait_for_index(daemon)
        daemon.stop()
        shutil.copytree(daemon.home.root, folder, ignore=lambda _, names: [n for n in names if ".db" not in n])


def wait_for_index(daemon: ScratchDaemon) -> None:
    with daemon.agent() as agent:
        while True:
            with suppress(Refused):
                agent.call("search_precedents", query="first")
                return


@contextmanager
def daemon_with(tasks: int) -> Iterator[ScratchDaemon]:
    """A running daemon on its own copy of the history."""
    if not (folder := SCRATCH / f"history-{tasks}").exists():
        _build(folder, tasks)
    with open_journal(folder / "journal.db"):
        pass  # Projections that have changed since are rebuilt once, not in every copy.
    with closing(TestDaemon()) as daemon:
        daemon.env["HOME"] = str(daemon.folder)
        for file in folder.glob("*.db"):
            shutil.copy(file, daemon.home.root)
        os.sync()  # Or the first commits would wait for the copy to reach the disk.
        daemon.start()
        wait_for_index(daemon)
        yield daemon
