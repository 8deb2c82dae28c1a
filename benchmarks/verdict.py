"""From a report to its verdict, when the checks and the reviewer take no time."""

import os
import time
from functools import partial

from benchmarks.measure import judge, milliseconds, percentile, table
from benchmarks.texts import prose
from tests.support.daemon import TestDaemon
from tests.support.project import Project

_FILES, _ROUNDS = 5000, 9


def source_files(count: int) -> dict[str, str]:
    """4 KB each, 25 to a folder."""
    return {f"src/part{number // 25}/file{number}.py": f"# {prose(720)}\n" for number in range(count)}


def _report_and_wait(project: Project, task_id: str, edit: int) -> None:
    project.report(task_id, {"src/part0/file0.py": f"edit = {edit}\n"})
    assert project.wait(task_id)["status"] == "ACCEPTED"


def _settle(daemon: TestDaemon) -> None:
    """So that neither side pays for the other's cleanup or unwritten pages."""
    while any(daemon.home.runs.glob("*")):
        time.sleep(0.05)
    os.sync()


def main() -> None:
    with TestDaemon() as daemon, Project(daemon, files=source_files(_FILES)) as project:
        project.repo.git("gc", "--quiet")
        project.policy(reviewers=["checks"], checks=["true"])
        verdicts, work_trees = [], []
        for edit in range(1 + _ROUNDS):
            task_id = project.take()
            _settle(daemon)
            verdicts.append(milliseconds(partial(_report_and_wait, project, task_id, edit)))
            project.repo.commit()
            _settle(daemon)
            tree = project.folder / "tree"
            work_trees.append(milliseconds(partial(project.repo.git, "worktree", "add", "--quiet", "--detach", tree)))
            project.repo.git("worktree", "remove", tree)
    warm, added = percentile(verdicts[1:], 0.5), percentile(work_trees[1:], 0.5)
    table(
        [f"{_FILES:,} files", "ms"],
        [
            ["report to verdict, the first", verdicts[0]],
            ["report to verdict, p50", warm],
            ["git worktree add, p50", added],
        ],
    )
    judge("report to verdict against git worktree add", warm / added, "x", at_most=3)
