import pytest

from tests.support.autopilot import BRANCH, Gatekeeper, offer, on_branch, settled, turn_on, until
from tests.support.project import Project
from tests.support.repository import Repository
from verdictd.daemon.host.git.branch import Branch
from verdictd.daemon.host.git.worktree import WorkTree


def side_by_side(project, first_script, second_script, review=None, blocks=None):
    """Two tasks that start from the same tip. The first lands before the second reports."""
    with Gatekeeper() as gate:
        is_follow_up = 'grep -q "^## Why this is a follow-up" <<<"$BRIEF"'
        late = offer(project, f"follow_up() {{ {is_follow_up}; }}\nfollow_up || {{ {gate.wait}; }}\n{second_script}")
        if blocks:
            project.person.call("link_tasks", from_task_id=late, to_task_id=blocks, kind="blocks")
        turn_on(project, review, concurrency=2)
        with gate.arrival():
            assert settled(project, offer(project, first_script))["landing"]["state"] == "landed"
    return late


def test_work_is_merged_onto_a_tip_that_has_moved(project):
    assert settled(project, side_by_side(project, "echo a > a", "echo b > b"))["landing"]["state"] == "landed"
    assert (on_branch(project, "a"), on_branch(project, "b")) == ("a", "b")
    assert project.repo.git("rev-list", "--count", "--no-merges", f"main..{BRANCH}") == "2"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("follow_up && echo both > app.txt || echo mine > app.txt", "conflicts"),
        ("follow_up && echo both > app.txt; touch needs-one", "it is red"),
    ],
)
def test_a_clash_becomes_a_follow_up_for_which_dependents_wait(project, script, said):
    review = {"checks": ["test ! -e needs-one || grep -qE 'one|both' app.txt"]}
    dependent = offer(project, "cp app.txt copy")
    late = side_by_side(project, "echo theirs > app.txt", script, review, blocks=dependent)
    task = settled(project, late)
    assert task["landing"]["state"] == "followed_up"
    follow_up = project.person.call("get_task", task_id=task["successor"], full=True)
    assert said in follow_up["task"]["task_text"]
    assert {"to_task": late, "kind": "continues"} in follow_up["links"]["outgoing"]
    assert settled(project, dependent)["status"] == "ACCEPTED"
    assert on_branch(project, "copy") == "both"


def test_a_follow_up_that_clashes_too_goes_to_the_inbox(project):
    with Gatekeeper() as gate:
        turn_on(project, concurrency=2)
        task_id = offer(project, f"{gate.wait}; echo mine > app.txt")
        for theirs in ("first", "second"):
            with gate.arrival():
                settled(project, offer(project, f"echo {theirs} > app.txt"))
            task = settled(project, task_id)
            task_id = task.get("successor", task_id)
    assert (task["needs_user"], task["landing"]["state"], on_branch(project, "app.txt")) == (
        "not_landed",
        "stopped",
        "second",
    )
    blocked = project.draft()
    project.person.call("link_tasks", from_task_id=task_id, to_task_id=blocked, kind="blocks")
    project.person.call("resolve_task", task_id=task_id, action="dismiss")
    assert project.task(blocked)["needs_user"] == "blocker_closed"


def test_a_branch_that_is_checked_out_is_left_alone_and_holds_back_dependents(project):
    project.repo.git("worktree", "add", "-q", "-b", BRANCH, project.folder / "looking")
    first, second = offer(project, "echo a > a"), offer(project, "cp a b")
    project.person.call("link_tasks", from_task_id=first, to_task_id=second, kind="blocks")
    turn_on(project)
    task = settled(project, first)
    assert (task["needs_user"], "looking" in task["inbox"]["detail"]) == ("not_landed", True)
    assert project.repo.git("rev-parse", BRANCH) == project.repo.git("rev-parse", "main")
    assert project.task(second)["blocked_by"] == [first]
    project.repo.git("worktree", "remove", project.folder / "looking")
    project.person.call("resolve_task", task_id=first, action="recheck")
    settled(project, second)
    assert on_branch(project, "b") == "a"


@pytest.mark.parametrize("ref_format", ["files", "reftable"])
def test_a_branch_is_known_to_be_checked_out_in_either_format_of_refs(tmp_path, monkeypatch, ref_format):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", ref_format)
    repo = Repository.create(tmp_path / "repo", {"a": "a"})
    if ref_format == "reftable" and not (repo.path / ".git/reftable").exists():
        pytest.skip("reftable needs git 2.45")
    repo.git("worktree", "add", "-q", "-b", BRANCH, tmp_path / "looking")
    branch = Branch(BRANCH, WorkTree.at(repo.path))
    assert branch.checked_out_in() == str(tmp_path / "looking")
    repo.git("-C", tmp_path / "looking", "switch", "-q", "--detach")
    assert branch.checked_out_in() is None


def test_work_that_the_person_accepts_lands_too(project):
    turn_on(project, {"reviewers": ["human"]})
    task_id = offer(project, "echo a > a")
    assert settled(project, task_id)["needs_user"] == "no_reviewer"
    project.person.call("accept", task_id=task_id)
    assert settled(project, task_id)["landing"]["state"] == "landed"


def test_only_the_reviewed_change_lands_from_another_base(project):
    project.repo.git("branch", BRANCH)
    project.repo.commit({"unreviewed.txt": "x"})
    turn_on(project)
    settled(project, offer(project, "test -e unreviewed.txt && echo a > a", base="main"))
    assert project.repo.git("ls-tree", "--name-only", BRANCH).split() == ["a", "app.txt"]


def test_work_that_is_on_the_branch_already_is_not_landed_twice(project):
    turn_on(project, {"reviewers": ["human"]})
    task_id = offer(project, "echo a > a")
    settled(project, task_id)
    landed = project.repo.commit({"a": "edited since"}, message=f"Title\n\nVerdictd-Task: {task_id}")
    project.repo.git("branch", BRANCH)
    project.person.call("accept", task_id=task_id)
    assert until(project, task_id, lambda task: task["landing"]["commit"])["landing"]["commit"] == landed


def test_a_repository_with_no_commit(daemon):
    with Project(daemon, "unborn-pilot", files={}) as project:
        turn_on(project)
        settled(project, offer(project, "echo a > a"))
        assert on_branch(project, "a") == "a"
        project.repo.git("fsck", "--connectivity-only")


def test_a_branch_that_was_deleted_meanwhile_does_not_come_back(project):
    turn_on(project)
    settled(project, offer(project, "touch discarded"))
    with Gatekeeper() as gate:
        task_id = offer(project, f"{gate.wait}; touch wanted")
        with gate.arrival():
            project.repo.git("branch", "-D", BRANCH)
    settled(project, task_id)
    assert project.repo.git("ls-tree", "--name-only", BRANCH).split() == ["app.txt", "wanted"]


def test_a_flag_that_only_the_merged_tree_raises_is_a_clash(project):
    flaky_if_both = "test ! -e a || test ! -e b || test -e ~/tried || ! touch ~/tried"
    late = side_by_side(project, "touch a", "touch b", {"checks": [flaky_if_both]})
    assert settled(project, late)["landing"]["state"] == "followed_up"


def test_a_merge_follows_the_branchs_attributes(project):
    project.repo.commit({".gitattributes": "app.txt merge=union\n"})
    with Gatekeeper() as gate:
        turn_on(project)
        task_id = offer(project, f"{gate.wait}; echo ours >> app.txt")
        with gate.arrival():
            project.repo.git("branch", BRANCH, project.repo.commit({"app.txt": "one\ntheirs\n"}))
    assert settled(project, task_id)["landing"]["state"] == "landed"
    assert on_branch(project, "app.txt").split() == ["one", "theirs", "ours"]
