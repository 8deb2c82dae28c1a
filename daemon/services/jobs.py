"""Building jobs for the engine from the journal and the user's repository. Nothing of the author's session goes in."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.engine import Engine
from verdictd.daemon.engine.port import JobPort
from verdictd.daemon.host.files import digest_of, find, keep_newest
from verdictd.daemon.host.git import lfs
from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.intake import take_from
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal import adrs, events
from verdictd.daemon.journal.journal import Journal
from verdictd.protocol.events import ReportSubmitted, ReviewMissed, ReworkRequested
from verdictd.protocol.jobs import Job
from verdictd.protocol.policy import Policy
from verdictd.protocol.projects.registry import Project, Registry
from verdictd.protocol.review.results import Gate, Pin, ReviewResult, Stage
from verdictd.protocol.tasks.task import Task

_RUN_LOGS_MAX = 200


class Jobs:
    def __init__(self, home: Home, journal: Journal, registry: Registry, engine: Engine) -> None:
        self._home, self._journal, self._registry, self._engine = home, journal, registry, engine

    async def review(self, task: Task, on_stage: Callable[[Stage], None]) -> ReviewResult:
        assert task.work.pin, "a review is owed only for pinned work"
        return await self._engine.review(*await self.build(task, task.work.pin, on_stage))

    async def try_on_head(self, project: Project, policy: Policy) -> Gate:
        """Run a policy's setup and checks on HEAD, as work that changes nothing."""
        trial_id, store = f"{project.name} init", GitStore(self._home, project.name)  # No task's id has this form.
        try:
            if (work := await to_thread.run_sync(WorkTree.at, Path(project.root_path))) is None:
                raise GitError(f"{project.root_path} is not a git repository")
            pin = await take_from(work, store, lambda intake: intake.pin_unchanged(work.commit("HEAD"), trial_id))
        except (GitError, OSError) as error:
            return Gate(cannot_run=f"HEAD cannot be copied: {error}")
        job = Job(task_id=trial_id, project=project.name, pin=pin.without_place(), policy=policy)
        return await self._engine.check(
            *await to_thread.run_sync(self._supply, job, pin.workdir, lambda _: None, False)
        )

    async def build(
        self, task: Task, pin: Pin, on_stage: Callable[[Stage], None] = lambda _: None, *, keeps_log: bool = False
    ) -> tuple[Job, JobPort]:
        journal, in_force, criteria = self._journal, self._registry.policy(task.project), task.criteria
        reported, returned = journal.latest(task.id, ReportSubmitted), journal.latest(task.id, ReworkRequested)
        attempts = events.newest_first(journal.db, {"task_id": task.id, "type": ("ReviewMissed", "VerdictRecorded")}, 1)
        job = Job(
            task_id=task.id,
            project=task.project,
            pin=pin.without_place(),
            policy=in_force.policy,
            policy_version=in_force.version,
            round=task.work.round,
            title=task.title,
            task_text=journal.task_text(task.id),
            text_by_person=criteria.text_by == "user",
            checks=criteria.checks,
            checks_by_person=criteria.checks_by == "user",
            author_hints=(task.holding.executor or "", task.work.reported_by.name if task.work.reported_by else ""),
            report=reported.report if reported else "",
            earlier_findings=(returned.reason,) if returned else (),
            adrs=tuple(adrs.for_task(journal.db, task)),
            partial_panel=next((each.event.partial for each in attempts if isinstance(each.event, ReviewMissed)), None),
        )
        return await to_thread.run_sync(self._supply, job, pin.workdir, on_stage, keeps_log)

    def _supply(
        self, job: Job, workdir: str, on_stage: Callable[[Stage], None], keeps_log: bool
    ) -> tuple[Job, JobPort]:
        """Name the ignored files by their digests, and leave their places to the port. It blocks."""
        root, subfolder = Path(self._registry.project(job.project).root_path).resolve(), Path(job.pin.subfolder)
        trees = list(dict.fromkeys([[root, *root.parents][len(subfolder.parts)], Path(workdir).resolve()]))
        sources: dict[str, Path] = {}
        copied, lfs_objects = {}, None
        for glob in job.policy.review.copy:
            # The registered tree's copy wins.
            folders = (tree / subfolder for tree in reversed(trees))
            found = {str(path.relative_to(folder)): path for folder in folders for path in find(folder, glob)}
            copied[glob] = {place: digest_of(path) for place, path in found.items()}
            sources |= {copied[glob][place]: path for place, path in found.items()}
        with suppress(GitError):
            lfs_objects = work.lfs_objects if (work := WorkTree.at(root)) and lfs.is_used_in(work) else None
        run_log = self._home.run_log(job.task_id)
        if not keeps_log:
            run_log.unlink(missing_ok=True)
            keep_newest(run_log.parent, _RUN_LOGS_MAX - 1)

        def append(output: bytes) -> None:
            run_log.parent.mkdir(exist_ok=True)
            with run_log.open("ab") as file:
                file.write(output)

        def content(digest: str) -> Path:
            return sources.get(digest) or lfs.object_in(lfs_objects or Path(os.devnull), digest)

        store = GitStore(self._home, job.project)
        port = JobPort(store=store, content=content, on_stage=on_stage, on_output=append, private_trees=trees)
        return replace(job, copied=copied, uses_lfs=lfs_objects is not None), port
