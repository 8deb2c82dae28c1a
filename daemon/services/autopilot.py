"""Autopilot's side of the engine: where an executor starts, what it is told, and moving the branch."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import anyio
from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.engine import Engine
from verdictd.daemon.engine.executor.workspace import base_of, tasks_with_workspaces, workspace_of
from verdictd.daemon.host.config import Settings
from verdictd.daemon.host.files import remove_tree
from verdictd.daemon.host.git.branch import TASK_TRAILER, Branch
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.intake import take_from
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.journal.events import latest_gate
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.search.hits import Hit, find
from verdictd.daemon.search.index import Index
from verdictd.daemon.search.ranking import Scope
from verdictd.daemon.search.words import terms
from verdictd.daemon.services.jobs import Jobs
from verdictd.protocol.autopilot.mandate import is_held_back
from verdictd.protocol.events import ExecutorRan, VerdictRecorded
from verdictd.protocol.jobs import ExecutorJob, Job, LandingJob
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.review.results import Gate, Pin
from verdictd.protocol.runs import Assignment, CannotDispatch, ExecutorRun, LandingResult
from verdictd.protocol.tasks.task import Task

_HINTS_MAX = 3
_QUERY_CHARS_MAX = 400


@dataclass(frozen=True)
class Autopilot:
    home: Home
    settings: Settings
    journal: Journal
    registry: Registry
    index: Index
    jobs: Jobs
    engine: Engine
    review_slots: anyio.CapacityLimiter

    @property
    def running_max(self) -> int:
        return self.settings.config.dispatch.concurrency

    @property
    def retry_delay_s(self) -> float:
        return self.settings.config.review.retry_delay_s

    async def assign(self, task: Task) -> Assignment:
        policy = self.registry.policy(task.project).policy.dispatch
        name = task.dispatch.requested_executor or policy.executor or "auto"
        label = await self.engine.executor_label(name)
        try:
            branch = await to_thread.run_sync(Branch.of, self.registry.project(task.project), policy.branch)
            # Another author's work is a snapshot of the person's tree, and is none of the executor's business.
            start = task.work.pin if task.is_autopilots else None
            start = start or await self._copy(branch, task, await to_thread.run_sync(self._start_of, task, branch))
        except (GitError, OSError) as error:
            raise CannotDispatch(printable(f"The repository cannot be read. {error}")) from None
        return Assignment(name, label, branch.name, start)

    async def execute(self, task: Task, assignment: Assignment, seconds_max: float) -> ExecutorRun:
        job, port = await self.jobs.build(task, assignment.start)
        unlanded = self.journal.task(task.dispatch.follows_up or "")
        last_run = self.journal.latest(task.id, ExecutorRan)
        order = ExecutorJob(
            job=job,
            executor=assignment.executor,
            seconds_max=seconds_max,
            has_own_base=bool(task.criteria.base),
            last_problem=last_run.problem if last_run else "",
            unlanded_commit=unlanded.work.pin.commit if unlanded and unlanded.work.pin else None,
            hints=await self._hints(job),
        )
        result = await self.engine.execute(order, port)
        # The review brings the files of `copy` from the pin's work tree, and must get none from the executor.
        return replace(result, pin=result.pin and replace(result.pin, workdir=assignment.start.workdir))

    async def land(self, task: Task) -> LandingResult:
        work, name = task.work.pin, task.dispatch.branch
        assert work and name
        try:
            branch = await to_thread.run_sync(Branch.of, self.registry.project(task.project), name)
            while (result := await self._try_landing(task, work, branch)) is None:
                pass
        except (CannotDispatch, GitError, OSError) as error:
            return LandingResult(obstacle="other", detail=printable(f"It could not be landed. {error}"))
        return result

    async def tidy(self, keep: Collection[str]) -> None:
        busy = {workspace_of(self.home, task_id) for task_id in keep}
        for folder, task_id in tasks_with_workspaces(self.home).items():
            task = self.journal.task(task_id)
            if folder not in busy and (not task or task.is_closed or not task.is_autopilots or is_held_back(task)):
                await to_thread.run_sync(remove_tree, folder)

    def _start_of(self, task: Task, branch: Branch) -> str:
        if task.work.base_commit and base_of(workspace_of(self.home, task.id)) == task.work.base_commit:
            return task.work.base_commit
        repository = branch.repository
        return repository.commit(task.criteria.base) if task.criteria.base else branch.tip() or repository.head()

    async def _copy(self, branch: Branch, task: Task, commit: str) -> Pin:
        store = GitStore(self.home, task.project)
        return await take_from(branch.repository, store, lambda intake: intake.pin_unchanged(commit, task.id))

    async def _hints(self, job: Job) -> tuple[str, ...]:
        words = list(dict.fromkeys(terms(f"{job.title} {job.task_text[:_QUERY_CHARS_MAX]}").split()))
        # They are only this project's, since the brief goes to a model that the person chose for this project.
        scope = Scope(job.project, None, None, None, job.project)
        found = await self.index.search(lambda db: find(db, words, scope, 3 * _HINTS_MAX, full=False))
        precedents = [_precedent(hit) for hit in found["tasks"] if hit["task_id"] != job.task_id and hit["outcome"]]
        lessons = [f"{hit['description']}\nLesson: {hit['lesson']}" for hit in found["incidents"]]
        return (*precedents[:_HINTS_MAX], *lessons[:_HINTS_MAX])

    async def _try_landing(self, task: Task, work: Pin, branch: Branch) -> LandingResult | None:
        """Gives None if the branch moved meanwhile."""
        tip = await to_thread.run_sync(branch.tip)
        if tip and (commit := await to_thread.run_sync(branch.commit_of, task.id, tip, work.base)):
            return LandingResult(commit=commit)
        if place := await to_thread.run_sync(branch.checked_out_in):
            detail = f"`{branch.name}` is checked out in {place}. The work lands by itself once you switch away."
            return LandingResult(obstacle="checked_out", detail=detail)
        # A branch that was deleted, or never made, starts from HEAD: not from whatever this work was based on.
        onto = tip or await to_thread.run_sync(branch.repository.head) or work.base
        if needs_merge := onto != work.base:
            await self._copy(branch, task, onto)
        job, port = await self.jobs.build(task, work, keeps_log=True)
        verdict, gate = self.journal.latest(task.id, VerdictRecorded), latest_gate(self.journal.db, task.id) or Gate()
        assert verdict
        message, flags = _message(task, verdict), tuple(flag.text for flag in gate.flags)
        order = LandingJob(job=job, branch=branch.name, onto=onto, message=message, answered_flags=flags)
        async with self.review_slots if needs_merge else nullcontext():
            result = await self.engine.land(order, port)
        is_over = not result.commit or await port.store.write(
            partial(branch.advance, tip, port.store, result.commit, onto)
        )
        return result if is_over else None


def _precedent(hit: Hit) -> str:
    snippets = (text for name, text in hit.items() if name.endswith("_snippet") and text)
    return "\n".join([f"{hit['title']} ({hit['status']})", *snippets])


def _message(task: Task, verdict: VerdictRecorded) -> str:
    """Each value is one line, so that no text of an agent's can pass for a trailer."""
    trailers = {
        "Verdictd-Verdict": f"{verdict.verdict} (round {verdict.round})",
        "Verdictd-Reviewer": verdict.reviewer,
        "Verdictd-Executor": task.holding.executor or "",
    }
    subject, *lines = (visible(" ".join(text.split())) for text in (task.title, *map(": ".join, trailers.items())))
    return "\n".join([subject, "", f"{TASK_TRAILER}: {task.id}", *lines, ""])
