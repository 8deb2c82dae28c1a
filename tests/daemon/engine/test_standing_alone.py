"""Jobs as JSON, in another process with an empty home, after the daemon's home and the repository are gone."""

import json
import shutil
import subprocess
import sys

import msgspec
import pytest
import trio
from msgspec.structs import replace

from tests.support.checkout import ROOT
from tests.support.daemon import TestDaemon, path_without_agent_clis
from tests.support.project import Project
from tests.support.repository import LFS_RULE, stored_in_lfs
from verdictd.actors.clock import WallClock
from verdictd.actors.ledger import Ledger
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.services.jobs import Jobs
from verdictd.daemon.transfer.work import copy_store
from verdictd.protocol.jobs import ExecutorJob, LandingJob
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.review.results import ReviewResult

CHECK = "grep -q two app.txt && grep -q local data/in.txt && grep -q large big.bin && git describe --tags"
# It stands in for an agent CLI, so that the engine looks for a login and lends it.
CLAUDE = """#!/bin/sh
echo two > app.txt
echo '{"type": "result", "subtype": "success", "result": "Done."}'
"""


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """A job that a real daemon's journal gave, the folder that comes with it, and a later commit to land on."""
    folder = tmp_path_factory.mktemp("sent")
    files = {"app.txt": "one\n", ".gitignore": "data\n"} | LFS_RULE
    with TestDaemon() as daemon, Project(daemon, files=files) as project:
        large = stored_in_lfs(project.repo, "big.bin", "large\n")
        project.repo.git("tag", "v1")
        project.repo.write({"data/in.txt": "local\n"})
        project.policy(reviewers=["checks"], checks=[CHECK], copy=["data"])
        task_id = project.review({"app.txt": "two\n"}, task_text="$ echo two > app.txt; echo Done.")["task_id"]
        project.repo.git("checkout", "app.txt")
        tip = project.repo.commit({"later.txt": "later"})
        project.review({"app.txt": "two\n"})
        daemon.stop()

        async def build():
            with open_journal(daemon.home.journal) as journal:
                jobs, task = (
                    Jobs(daemon.home, journal, Ledger(journal, WallClock()).registry, None),
                    journal.task(task_id),
                )
                return await jobs.build(task, task.work.pin)

        job, port = trio.run(build)
        copy_store(port.store.path, GitStore(Home(folder), "app").path)
        shutil.copytree(port.content(job.copied["data"]["data"]), folder / "content" / job.copied["data"]["data"])
        shutil.copy(port.content(large.name), folder / "content")
    assert not project.repo.path.exists()
    assert str(daemon.folder) not in msgspec.json.encode(job).decode()
    return job, folder, tip


@pytest.fixture
def elsewhere(sent, tmp_path):
    for name in ("bin", "home", "user/.claude"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "user/.claude/.credentials.json").write_text('{"claudeAiOauth": {"accessToken": "made-up"}}')
    (tmp_path / "bin/claude").write_text(CLAUDE)
    (tmp_path / "bin/claude").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{path_without_agent_clis()}"
    env = {"PATH": path, "HOME": str(tmp_path / "user"), "VERDICTD_HOME": str(tmp_path / "home")}

    def run(kind, order):
        command = [sys.executable, "-m", "tests.support.other_machine", sent[1], kind]
        seen = json.loads(subprocess.check_output(command, input=msgspec.json.encode(order), cwd=ROOT, env=env))
        assert seen["blocked"] == []
        return seen

    return run


def test_a_review(sent, elsewhere):
    seen = elsewhere("review", sent[0])
    assert [each["verdict"]["verdict"] for each in seen["result"]["opinions"]] == ["accept"]
    assert (seen["stages"], "v1-1-" in seen["output"]) == (["checkout", "setup", "checks", "reviewer"], True)


def test_a_review_asks_only_the_reviewers_whose_verdict_the_job_lacks(sent, elsewhere):
    job = replace(sent[0], policy=parse_policy({"review": {"reviewers": ["checks", "auto"], "checks": ["true"]}}))
    first = msgspec.convert(elsewhere("review", job)["result"], ReviewResult)
    assert [(each.reviewer, bool(each.verdict)) for each in first.opinions] == [("checks", True), ("claude", False)]
    again = elsewhere("review", replace(job, partial_panel=first.partial_panel))
    other = elsewhere("review", replace(job, partial_panel=first.partial_panel, task_text="Other criteria"))
    assert ["$ checks" in each["output"] for each in (again, other)] == [False, True]


def test_an_executors_run(sent, elsewhere):
    job, folder, _ = sent
    start = replace(job.pin, commit=job.pin.base, is_empty=True)
    run = elsewhere("execute", ExecutorJob(job=replace(job, pin=start), executor="auto", seconds_max=60))["result"]
    assert (run["ending"], run["text"]) == ("answered", "Done.")
    assert GitStore(Home(folder), "app").git.changed_files(job.pin.base, run["pin"]["commit"]) == {"app.txt": "M"}


def test_a_landing_on_a_branch_that_has_moved(sent, elsewhere):
    job, folder, tip = sent
    seen = elsewhere("land", LandingJob(job=job, branch="accepted", onto=tip, message="Say two"))
    log = GitStore(Home(folder), "app").git.text("log", "-1", "--format=%s %P", "--name-only", seen["result"]["commit"])
    assert (log.split(), "checks" in seen["stages"]) == (["Say", "two", tip, "app.txt"], True)
