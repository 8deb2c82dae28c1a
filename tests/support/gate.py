"""A small library with real tests, and reading what the gate said about a change to it."""

import shlex
import sys

PYTHON = f"{sys.executable} -IS"
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
WITH_JUNIT = f"{PYTEST} --junitxml=$VERDICTD_JUNIT"
QUICK_START = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
CALC = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n"
BROKEN = CALC.replace("a + b", "a - b")
TEST_ADD = "def test_add():\n    assert calc.add(2, 1) == 3\n"
TESTS = f"import calc\n\n\n{TEST_ADD}\n\ndef test_double():\n    assert calc.double(2) == 4\n"
LIBRARY = {"calc.py": CALC, "tests/test_calc.py": TESTS}


def outcome(task):
    return task["needs_user"] or task["status"]


def note(project, task):
    return project.notes(task["task_id"])[-1]


def inbox_entry(project, task):
    return str([event["payload"] for event in project.events(task["task_id"])][-2:])


def review_change(project, files, **fields):
    """One round for these edits (None deletes), from a clean work tree and leaving it clean."""
    task_id = project.take(**fields)
    for name in [name for name, text in files.items() if text is None]:
        (project.repo.path / name).unlink()
    project.repo.write({name: text for name, text in files.items() if text is not None})
    commit = project.repo.commit()
    project.repo.git("reset", "-q", "--hard", "HEAD~")
    project.report(task_id, {}, commit=commit)
    return project.wait(task_id)


def output_of(project, script, **policy):
    """What the script prints as a check."""
    project.policy(**policy)
    task = project.review(checks=[f"exec 2>&1; {script}\nexit 1"])
    return task["verdict"]["findings"][0].rpartition("`: exit 1")[2].strip()


def connects(*addresses):
    """A command that prints True or False for each address."""
    script = f"""
from socket import *
for to in {addresses!r}:
    line = socket(AF_UNIX if isinstance(to, str) else AF_INET6 if ":" in to[0] else AF_INET)
    line.settimeout(5)
    print(line.connect_ex(to) == 0 and (isinstance(to, str) or line.recv(1) == b"."))"""
    return f"{PYTHON} -c {shlex.quote(f'exec({script!r})')}"
