"""Repositories that are more than a folder of files: each is reviewed as it is, or the answer names the cause."""

import os
import shutil
import subprocess

import pytest

from tests.support.project import refused, replace_with_clone, says
from tests.support.repository import LFS_RULE, Repository, stored_in_lfs

LOCAL = ("-c", "protocol.file.allow=always")


def accepted_brief(project, task_id, files=None, **fields):
    """What the reviewer read, and after it `git status` and `git diff` in its checkout."""
    seen = project.folder / "seen"
    looks = 'cd "$VERDICTD_CHECKOUT"; git status --short | sed s/^/dirty:/; git diff "$VERDICTD_BASE" | sed s/^/own:/'
    project.reviewer(f"(cat; {looks}) > {seen}; {says('accept')}")
    project.report(task_id, files, **fields)
    task = project.wait(task_id)
    assert task["status"] == "ACCEPTED", task
    text = seen.read_text(errors="replace")
    assert "dirty:" not in text
    return text


def refusal(project, task_id, files=None, **fields):
    with refused("invalid_argument") as caught:
        project.report(task_id, files, **fields)
    return caught.value.message


def with_submodule(project):
    inner = Repository.create(project.folder / "inner", {"deep.txt": "deep\n"})
    library = Repository.create(project.folder / "library", {"lib.txt": "old\n"})
    library.git(*LOCAL, "submodule", "-q", "add", inner.path, "inner")
    library.commit()
    project.repo.git(*LOCAL, "submodule", "-q", "add", library.path, "vendor/lib")
    project.repo.git(*LOCAL, "submodule", "-q", "update", "--init", "--recursive")
    project.repo.git("config", "-f", ".gitmodules", "submodule.vendor/lib.ignore", "all")
    project.repo.commit()
    return Repository(project.repo.path / "vendor/lib")


def test_a_submodule_is_checked_out_and_its_changes_are_in_the_diff(project):
    library = with_submodule(project)
    task_id = project.take(checks=["grep new vendor/lib/lib.txt && grep deep vendor/lib/inner/deep.txt"])
    library.write({"lib.txt": "new\n"})
    assert "vendor/lib is a submodule with uncommitted changes" in refusal(project, task_id)
    library.commit()
    brief = accepted_brief(project, task_id, {}, paths=["vendor"])
    assert "b/vendor/lib/lib.txt" in brief
    assert "deep.txt\n> @@" not in brief


def test_a_linked_work_tree_gets_its_submodules_from_the_main_one(project):
    with_submodule(project)
    linked = Repository(project.folder / "linked")
    project.repo.git("worktree", "add", "-q", "--detach", linked.path)
    task_id = project.take(checks=["git submodule update --init --recursive && grep old vendor/lib/lib.txt"])
    linked.write({"new.txt": "x"})
    accepted_brief(project, task_id, {}, workdir=str(linked.path))


def test_a_submodule_that_was_never_initialised_is_named(project):
    project.repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    project.repo.git("commit", "-qm", "link")
    (project.repo.path / "vendor").mkdir()
    assert "vendor/ (a submodule whose commit is not here" in accepted_brief(project, project.take())


def test_lfs_files_have_their_content_and_a_changed_one_is_in_the_diff(project):
    project.repo.commit(LFS_RULE)
    stored_in_lfs(project.repo, "same.bin", "untouched fixture\n")
    stored_in_lfs(project.repo, "absent.bin", "never fetched\n").unlink()
    task_id = project.take(checks=["grep -q untouched same.bin && grep -q hidden new.bin"])
    stored_in_lfs(project.repo, "new.bin", "hidden code\n")
    brief = accepted_brief(project, task_id)
    assert "+hidden code" in brief
    assert "untouched fixture" not in brief
    assert "absent.bin (only its LFS pointer is here" in brief


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_files_that_the_real_git_lfs_stored(project):
    project.repo.git("lfs", "install", "--local")
    project.repo.commit(LFS_RULE | {"same.bin": "untouched fixture\n", "edited.bin": "old\n"})
    assert project.repo.git("show", "HEAD:same.bin").startswith("version ")
    task_id = project.take(checks=["grep -q untouched same.bin"])
    os.utime(project.repo.path / "same.bin", (1, 1))
    brief = accepted_brief(project, task_id, {"edited.bin": "newer\n"})
    assert "+newer" in brief
    assert "b/same.bin" not in brief


def test_a_symlink_is_pinned_as_a_link_and_never_followed(project):
    outside = project.folder / "outside"
    outside.write_text("private words")
    task_id = project.take(checks=["grep one inside && test -L leak && ! cat leak"])
    (project.repo.path / "inside").symlink_to("app.txt")
    (project.repo.path / "leak").symlink_to(outside)
    brief = accepted_brief(project, task_id, {}, paths=["inside", "leak"])
    assert f"+{outside}" in brief
    assert "private words" not in brief


def test_non_ascii_folders_paths_and_tags(project):
    top = project.repo.path = project.repo.path.rename(project.folder / "мой проект")
    project.repo.commit({"служба/файл.txt": "x"})
    project.repo.git("tag", "версия\u00a01")
    project.person.call("register_project", name=project.name, root_path=str(top / "служба"))
    task_id = project.take(checks=["grep два 日本語.txt"])
    files = {"служба/日本語.txt": "два"}
    assert "b/служба/日本語.txt" in accepted_brief(project, task_id, files, paths=["日本語.txt"])


def test_a_tag_takes_the_place_of_a_deleted_one(project):
    for tag in ("v1", "v1/rc", "v1"):
        project.repo.git("tag", tag)
        accepted_brief(project, project.take(checks=[f"git describe --tags | grep ^{tag}-1-"]))
        project.repo.git("tag", "-d", tag)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_is_reviewed_whole(project, index):
    replace_with_clone(project)
    project.repo.git("sparse-checkout", "set", index, "here")
    task_id = project.take(checks=["test -f away/*"])
    assert "b.txt" not in accepted_brief(project, task_id, {"here/a.txt": "new"})


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_needs_no_history(project, kind):
    replace_with_clone(project, f"--filter={kind}")
    accepted_brief(project, project.take(checks=["grep b away/b.txt"]))


def test_a_partial_clone_that_lacks_files_says_how_to_get_them(project):
    replace_with_clone(project, "--filter=blob:none", "--sparse")
    task_id = project.take(checks=["grep b away/b.txt"])
    message = refusal(project, task_id)
    assert "partial clone" in message
    project.repo.git(*message.split("`")[1].split()[1:], "-q")
    accepted_brief(project, task_id)


@pytest.mark.parametrize(("operation", "cause"), [("merge", "app.txt has a merge conflict"), ("rebase", "A rebase")])
def test_a_conflict_in_progress_is_refused(project, operation, cause):
    repo = project.repo
    repo.git("switch", "-qc", "other")
    repo.commit({"app.txt": "theirs\n"})
    repo.git("switch", "-q", "main")
    task_id = project.take()
    mine = repo.commit({"app.txt": "mine\n"})
    with pytest.raises(subprocess.CalledProcessError):
        repo.git(operation, "other")
    assert cause in refusal(project, task_id, {})
    assert "+mine" in accepted_brief(project, task_id, {}, commit=mine)


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_change_behind_an_index_mark_is_neither_dropped_nor_leaked(project, mark):
    project.repo.commit({"local.cfg": "password = none\n", "same.cfg": "x"})
    project.repo.git("update-index", mark, "local.cfg", "same.cfg")
    task_id = project.take()
    message = refusal(project, task_id, {"local.cfg": "password = hunter2\n", "same.cfg": "x"})
    assert message.startswith("local.cfg is changed, but marked")
    assert "more" not in message
    assert "hunter2" not in accepted_brief(project, task_id, paths=["app.txt"])


def test_a_file_that_a_filter_encrypts_never_reaches_the_reviewer_in_the_clear(project):
    project.repo.commit({".gitattributes": "prod.cfg filter=git-crypt\n", "prod.cfg": "ciphertext"})
    assert "prod.cfg is encrypted" in refusal(project, project.take(), {"prod.cfg": "password = hunter2"})


def test_attributes_and_nul_bytes_do_not_hide_a_change(project):
    files = {".gitattributes": "* -diff export-ignore\n", "notes": "first secret\n", "a.js": "// \0\nsecond secret\n"}
    brief = accepted_brief(project, project.take(), files)
    for line in ("+first secret", "+second secret"):
        assert brief.count(line) == 2
