"""Proving a policy's setup and checks on HEAD: the checks of a review like any other, of no change."""

from pathlib import Path

from anyio import to_thread

from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.daemon.main.wiring import App
from verdictd.protocol.policy import Policy
from verdictd.protocol.projects.registry import Project
from verdictd.protocol.review.results import Gate, Job, Pin


async def try_on_head(app: App, project: Project, policy: Policy) -> Gate:
    trial_id = f"{project.name} init"  # No task's id has this form.

    def pin_head() -> Pin:
        work = WorkTree.at(Path(project.root_path))
        if work is None:
            raise GitError(f"{project.root_path} is not a git repository")
        with GitStore(app.home, project.name).taking_from(work) as intake:
            return intake.pin_unchanged(work.commit("HEAD"), trial_id)

    try:
        pin = await to_thread.run_sync(pin_head)
    except (GitError, OSError) as error:
        return Gate(cannot_run=f"HEAD cannot be copied: {error}")
    job = Job(
        task_id=trial_id,
        project=project.name,
        root_path=project.root_path,
        round=1,
        title="",
        task_text="",
        text_by_person=True,
        checks=(),
        checks_by_person=True,
        expects_change=False,
        author_hints=(),
        report="",
        pin=pin,
        policy=policy,
        policy_version=0,
    )
    return await app.runner.run_checks(job, lambda _: None)
