"""Which work a report is about: its tree, its base, and a copy that nothing can change afterwards."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
from anyio import to_thread

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.intake import Intake, take_from
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree, might_be_in_repository
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.services.call import Call
from verdictd.protocol import commands as cmd
from verdictd.protocol.projects.registry import Project
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.review.results import Pin
from verdictd.protocol.tasks.reports import may_report, require_own_tree
from verdictd.protocol.tasks.task import Task


async def resolve_revision(project: Project, cwd: str | None, revision: str) -> str:
    def resolve() -> str:
        if work := _work_tree(project, None, [cwd]):
            return work.commit(revision)
        raise Refused("invalid_argument", f"{project.root_path} is not a git repository. Leave `base` out.")

    with _as_refusals():
        return await to_thread.run_sync(resolve)


async def starting_point(
    project: Project, task: Task, workdir: str | None, cwd: str | None, *, is_retake: bool
) -> tuple[str | None, str | None]:
    """Give the work tree in which a task is being taken, and its base commit if it has none yet."""

    def find() -> tuple[str | None, str | None]:
        work = _work_tree(project, _named(workdir, cwd), _likely_trees(task, cwd) if is_retake else [cwd])
        if work is None:
            return None, None
        if task.work.base_commit is not None and not task.is_autopilots:
            return str(work.top), None
        return str(work.top), work.commit(task.criteria.base) if task.criteria.base else work.head()

    if not might_be_in_repository(project.root_path):
        return None, None
    with _as_refusals():
        return await to_thread.run_sync(find)


async def find_work(project: Project, task: Task, workdir: str | None, cwd: str | None) -> WorkTree | None:
    """Find the tree of a report: the one named now or at the take, else the caller's, else the root."""
    if not might_be_in_repository(project.root_path):
        return None
    with _as_refusals():
        return await to_thread.run_sync(_work_tree, project, _named(workdir, cwd), _likely_trees(task, cwd))


async def pin_and_report(call: Call, home: Home, request: cmd.SubmitReport) -> Outcome:
    task, db, pin, accepted, work = call.task(request.task_id), call.journal.db, None, None, None
    if may_report(task, call.caller.actor, request.lease_id):
        work = await find_work(call.project_to_read(task.project), task, request.workdir, call.caller.cwd)
    if work:
        since = task.holding.first_held_at or task.created_at
        require_own_tree(request, str(work.top), tasks.others_held_in(db, str(work.top), task.id, since))
        with _as_refusals():
            pin = await take_from(work, GitStore(home, task.project), partial(_pin, task, work, request))
        if (earlier := tasks.last_accepted_in(db, pin.workdir, since)) and earlier.work.pin:
            accepted = earlier.id, earlier.work.pin
    return await call.ask(task.id, cmd.Report(request, pin, task.updated_at, accepted))


def _pin(task: Task, work: WorkTree, request: cmd.SubmitReport, intake: Intake) -> Pin:
    if work.is_rebasing and not request.commit:
        problem = f"A rebase is in progress in {work.top}, so part of the work may be missing. Finish or abort it."
        raise Refused("invalid_argument", problem, Step("report without that", passing=("commit",)))
    head = work.commit(request.commit) if request.commit else work.head()
    tree = intake.tree_of(head) if request.commit else intake.snapshot()
    started_at = _base(task, work, request.base)
    base = started_at or intake.empty_commit()
    if started_at and head and not (task.criteria.base or request.base):
        base = work.newest_upstream_commit(base, head)
        # Upstream that holds all of the work got it from the author.
        base = started_at if intake.tree_of(base) == tree else base
    paths = [_tree_path(intake, work, path, base, tree) for path in request.paths]
    intake.require_clear(paths or ["."])
    tree = intake.with_lfs_content(base, intake.only_under(paths, base, tree) if paths else tree)
    moved_from = started_at if started_at and base != started_at else None
    return msgspec.structs.replace(intake.pin(tree, base, task.id), moved_from=moved_from)


async def repin_on(home: Home, project: Project, task: Task, pin: Pin, base: str) -> Pin:
    """Pin the same reported work on another base."""
    with _as_refusals():
        if (work := await to_thread.run_sync(lambda: _work_tree(project, None, [pin.workdir]))) is None:
            raise GitError(f"{project.root_path} is no longer a repository")
        moved = await take_from(work, GitStore(home, task.project), lambda intake: intake.pin(pin.tree, base, task.id))
    return msgspec.structs.replace(pin, commit=moved.commit, base=base, is_empty=moved.is_empty, moved_from=None)


def _base(task: Task, work: WorkTree, earlier: str | None) -> str:
    base = work.head() if task.work.base_commit is None else task.work.base_commit
    if earlier is None:
        return base
    if task.criteria.base and (task.criteria.is_amended or task.created_by.is_user):
        raise Refused("criteria_frozen", "The person set this task's base. Report without one.")
    commit = work.commit(earlier)
    if not (base and work.is_ancestor(commit, base)):
        problem = f"`base` must be an ancestor of the task's base, {base[:12] or 'which is empty'}."
        raise Refused("invalid_argument", problem)
    return commit


def _tree_path(intake: Intake, work: WorkTree, path: str, *trees: str) -> str:
    """Turn a caller's path, absolute or from the project's folder, into a path from the top of the tree."""
    whole = work.top / work.subfolder / path
    inside = os.path.relpath(whole.parent.resolve() / whole.name, work.top)
    if inside.split("/")[0] == ".." or not intake.has_path(inside, *trees):
        raise Refused(
            "invalid_argument",
            f"`paths` names {path!r}, which is in neither the work nor the base. "
            f"Give files or folders that git does not ignore, from {work.top / work.subfolder}.",
        )
    return inside


def _likely_trees(task: Task, cwd: str | None) -> list[str | None]:
    return [task.work.workdir, cwd] if task.work.is_workdir_named else [cwd, task.work.workdir]


def _named(workdir: str | None, cwd: str | None) -> Path | None:
    if workdir is not None and not Path(cwd or "", workdir).is_absolute():
        raise Refused("invalid_argument", "`workdir` must be an absolute path.")
    return None if workdir is None else Path(cwd or "", workdir)


def _work_tree(project: Project, named: Path | None, guesses: list[str | None]) -> WorkTree | None:
    """Pick `named`, else the first guess that is a work tree of the project, else the project's root."""
    root = WorkTree.at(Path(project.root_path))
    if root is None:
        return None
    for path in [named] if named else map(Path, filter(None, guesses)):
        try:
            work = root if path in (root.top, Path(project.root_path)) else WorkTree.at(path)
        except GitError:
            work = None
        if work and work.common_dir == root.common_dir:
            return replace(work, subfolder=root.subfolder)
    if named:
        problem = f"{named} is not a work tree of {project.name}. Pass {project.root_path}, or a `git worktree` of it."
        raise Refused("invalid_argument", problem)
    return root


@contextmanager
def _as_refusals() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        problem = f"The repository cannot be read: {error}. Fix that, and call again."
        raise Refused("invalid_argument", problem) from None
    except OSError as error:
        raise Refused("storage", f"The work could not be stored: {error}. Have the person check the disk.") from None
