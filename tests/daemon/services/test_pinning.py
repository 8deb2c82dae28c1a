import os

import pytest

from tests.support.project import Project, refused, says
from tests.support.repository import Repository


def reviewed_files(project, task_id, files=None, **fields):
    """What the reviewer sees as changed."""
    listing = project.folder / "changed"
    diff = 'git -C "$VERDICTD_CHECKOUT" -c core.quotePath=false diff --no-renames --name-only "$VERDICTD_BASE"'
    project.reviewer(f"{diff} > {listing}; {says('accept')}")
    project.report(task_id, files, **fields)
    project.wait(task_id)
    return listing.read_text().splitlines()


def every_file(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_snapshot_takes_all_but_ignored_files_and_touches_nothing(project):
    repo = project.repo
    repo.commit({".gitignore": "*.log\n", "gone.txt": "x", "folder/file": "x"})
    task_id = project.take()
    repo.commit({"committed.txt": "x"})
    repo.write({"staged.txt": "x", "app.txt": "changed", "новый файл.txt": "x", "out.log": "x", "mine.txt": "x"})
    repo.git("add", "staged.txt")
    repo.write({".git/info/exclude": "mine.txt\n"})
    (repo.path / "gone.txt").unlink()
    (repo.path / "folder/file").unlink()
    (repo.path / "folder").rmdir()
    (repo.path / "folder").symlink_to("elsewhere")
    before = every_file(repo.path)
    changed = ["app.txt", "committed.txt", "folder", "folder/file", "gone.txt", "staged.txt", "новый файл.txt"]
    assert reviewed_files(project, task_id, {}) == changed
    assert every_file(repo.path) == before


def test_the_repositorys_hooks_filters_and_config_never_run(project):
    repo, ran = project.repo, project.folder / "ran"
    repo.commit({".gitattributes": "*.txt filter=trap diff=trap\n"})
    trap = project.folder / "hooks/trap"
    trap.parent.mkdir()
    trap.write_text(f"#!/bin/sh\ntouch {ran}\ncat\n")
    trap.chmod(0o755)
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-commit"):
        trap.with_name(hook).symlink_to(trap)
    for key in ("filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "diff.external", "core.fsmonitor"):
        repo.git("config", key, trap)
    repo.git("config", "core.hooksPath", trap.parent)
    assert project.review()["status"] == "ACCEPTED"
    assert not ran.exists()


def test_pinned_work_outlives_the_repository(project):
    project.repo.git("tag", "-a", "v1.0", "-m", "first")
    project.policy(reviewers=["human"])
    task_id = project.review({"app.txt": "two"}, checks=["grep two app.txt && git describe | grep v1.0-1-"])["task_id"]
    project.repo.path.rename(project.folder / "moved")
    project.policy()
    project.person.call("retry_review", task_id=task_id)
    assert project.wait(task_id)["status"] == "ACCEPTED"


def test_an_empty_change_costs_no_return(project):
    task_id = project.take()
    with refused("empty_change"):
        project.report(task_id, {})
    assert (project.task(task_id)["status"], project.task(task_id)["returns"]) == ("DELEGATED", 0)
    project.person.call("mark_failed", task_id=task_id, reason="over")
    assert project.review({}, expects_change=False)["status"] == "ACCEPTED"


def test_work_committed_before_the_task_was_taken_needs_an_earlier_base(project):
    project.repo.commit({"early.txt": "x"})
    task_id = project.take()
    later = project.repo.commit()
    with refused("invalid_argument"):
        project.report(task_id, {}, base=later)
    assert reviewed_files(project, task_id, {}, base="HEAD~2") == ["early.txt"]


def test_a_shared_tree_needs_paths_or_a_commit(project):
    first, second = project.take(), project.draft()
    assert first in project.agent.call("claim_task", task_id=second)["warning"]
    with refused("shared_tree"):
        project.report(first, {"src/mine.txt": "x", "theirs.txt": "x"})
    for wrong in ("typo.txt", "../outside"):
        with refused("invalid_argument"):
            project.report(first, {}, paths=["src", wrong])
    assert reviewed_files(project, first, {}, paths=[str(project.repo.path / "src")]) == ["src/mine.txt"]
    project.repo.git("add", "theirs.txt")
    project.repo.git("commit", "-qm", "theirs")
    with refused("shared_tree"):
        project.report(second, {})
    assert reviewed_files(project, second, {}, commit="HEAD") == ["theirs.txt"]


def test_a_named_linked_work_tree_is_kept_across_a_return(project):
    linked = Repository(project.folder / "linked")
    project.repo.git("worktree", "add", "-q", linked.path)
    task_id = project.draft(checks=["grep right new.txt"])
    with refused("invalid_argument"):
        project.agent.call("claim_task", task_id=task_id, workdir=str(Repository.create(project.folder / "other").path))
    project.agent.call("claim_task", task_id=task_id, workdir=str(linked.path))
    linked.write({"new.txt": "wrong"})
    project.report(task_id, {})
    assert project.wait(task_id)["status"] == "REWORK"
    project.take(task_id)
    linked.write({"new.txt": "right"})
    assert reviewed_files(project, task_id, {"elsewhere.txt": "x"}) == ["new.txt"]


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_pulled_commits_move_the_base_with_a_flag_and_pushed_ones_do_not(project, depth):
    project.repo.commit({"history.txt": "x"})
    upstream = Repository(project.repo.path.rename(project.folder / "upstream"))
    upstream.git("clone", "-q", *depth, upstream.path.as_uri(), project.repo.path)
    upstream.git("config", "receive.denyCurrentBranch", "updateInstead")
    task_id = project.take()
    upstream.commit({"theirs.txt": "x"})
    project.repo.git("pull", "-q")
    project.repo.commit({"pushed.txt": "x"})
    project.repo.git("push", "-q")
    assert reviewed_files(project, task_id, {"mine.txt": "x"}) == ["mine.txt", "pushed.txt"]
    assert project.task(task_id)["needs_user"] == "flagged"


def test_a_repository_with_no_commit(daemon):
    with Project(daemon, "unborn", files={}) as project:
        assert reviewed_files(project, project.take(), {"first.txt": "x"}) == ["first.txt"]


def test_a_project_in_a_subfolder_runs_its_checks_there(project):
    project.repo.commit({"services/api/main.txt": "x"})
    project.person.call("register_project", name=project.name, root_path=str(project.repo.path / "services/api"))
    assert project.review({"services/api/main.txt": "two"}, checks=["grep two main.txt"])["status"] == "ACCEPTED"


def test_a_file_name_that_is_not_utf8(project):
    assert project.review({os.fsdecode(b"caf\xe9.txt"): "x", os.fsdecode(b"\xe9.pem"): "x"})["status"] == "ACCEPTED"


def test_an_earlier_tasks_uncommitted_work_is_not_this_ones(project):
    assert project.review()["status"] == "ACCEPTED"
    task_id = project.take()
    with refused("empty_change"):
        project.report(task_id, {})
    assert project.report(task_id)["status"] == "REPORTED"
