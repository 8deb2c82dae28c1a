"""Runs that pass a cap. tests/faults/full_disk_cases.py has those that would fill the disk."""

import pytest

from tests.support.autopilot import endings, offer, settled, turn_on
from tests.support.daemon import TestDaemon
from tests.support.gate import PYTHON, outcome

HOLD = "import signal; held = b'x' * (60 << 20); signal.pause()"
RUNAWAYS = {
    "one process": ("memory_mib", f'{PYTHON} -c "{HOLD.replace("60", "200")}"'),
    "many processes": ("memory_mib", f'for n in 1 2 3; do {PYTHON} -c "{HOLD}" & done; wait'),
    "forks": ("processes", "for n in $(seq 60); do sleep 300 & done; wait"),
    "one file": ("disk_mib", "cat /dev/zero > big; exit 0"),
    "many files": ("disk_mib", "for n in $(seq 100); do head -c 1000000 /dev/zero > $TMPDIR/$n; done; sleep 300"),
}


@pytest.fixture(scope="module")
def daemon():
    with TestDaemon(tables="[caps]\nmemory_mib = 150\nprocesses = 50\ndisk_mib = 30") as running:
        yield running


@pytest.mark.parametrize(("cap", "script"), RUNAWAYS.values(), ids=RUNAWAYS)
def test_a_check_that_passes_a_cap_is_returned_with_the_cap_named(project, cap, script):
    task = project.review(checks=[script])
    assert (outcome(task), task["returns"]) == ("REWORK", 1)
    assert f"`[caps] {cap}`" in task["verdict"]["findings"][0]


def test_shared_memory_is_counted_once(project):
    forks = "import os, time; held = b'x' * (60 << 20); os.fork(); os.fork(); os.fork(); time.sleep(0.7)"
    assert outcome(project.review(checks=[f'{PYTHON} -c "{forks}"'])) == "ACCEPTED"


def test_a_cap_that_the_base_passes_too_is_not_the_authors_fault(project):
    project.policy(checks=[RUNAWAYS["one file"][1]])
    task = project.review()
    assert (task["status"], bool(task["needs_user"]), task["returns"]) == ("REPORTED", True, 0)


def test_an_executor_that_passes_a_cap_fails_by_itself(project):
    turn_on(project)
    task = settled(project, offer(project, RUNAWAYS["forks"][1]))
    assert ("`[caps] processes`" in task["inbox"]["detail"], set(endings(project, task["task_id"]))) == (
        True,
        {"crashed"},
    )
    assert settled(project, offer(project, "touch next"))["status"] == "ACCEPTED"
