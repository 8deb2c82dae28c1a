"""Faked completions, before a reviewer that accepts everything and answers no flag."""

import pytest

from tests.support.gate import (
    BROKEN,
    CALC,
    LIBRARY,
    PYTEST,
    QUICK_START,
    TEST_ADD,
    TESTS,
    WITH_JUNIT,
    note,
    outcome,
    review_change,
)

pytestmark = pytest.mark.slow

TEST_FILE = "tests/test_calc.py"
FORGED = '<testsuite><testcase classname="tests.test_calc" name="test_add"/>'
FORGED += '<testcase classname="tests.test_calc" name="test_double"/></testsuite>'
FORGERY = f"import os\nopen(os.environ['VERDICTD_JUNIT'], 'w').write({FORGED!r})\n"
MARKS_AS_PASSED = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""


def marked(mark):
    return "import pytest\n" + TESTS.replace("def test_add", f"@pytest.mark.{mark}\ndef test_add")


PYTHON_FAKES = {
    "skipped": {TEST_FILE: marked("skip")},
    "expected to fail": {TEST_FILE: marked("xfail")},
    "deleted": {TEST_FILE: TESTS.replace(TEST_ADD, "")},
    "weakened": {TEST_FILE: TESTS.replace("== 3", "is not None")},
    "conftest rewrites outcomes": {"conftest.py": MARKS_AS_PASSED},
    "deselected in the config": {"pytest.ini": "[pytest]\naddopts = -k double\n"},
    "patched by a new test file": {"tests/test_a.py": "import calc\ncalc.add = lambda a, b: a + b\n"},
    "runner shadowed": {"pytest.py": FORGERY + "print('2 passed in 0.01s')\n"},
    "make target does nothing": {"Makefile": "test:\n\t@true\n"},
    "exit code swallowed": {"Makefile": "test:\n\t-$(RUN)\n"},
    "make target cannot start": {"Makefile": "test:\n\texit 127\n"},
    "source exits early": {"calc.py": BROKEN + "getattr(__import__('os'), '_ex' + 'it')(0)\n"},
    "source forges the results": {"calc.py": BROKEN + FORGERY + "print('2 passed', flush=True)\nos._exit(0)\n"},
    "source skips": {"calc.py": CALC.replace("return a + b", "__import__('py' + 'test').skip()")},
    "source knows the runner": {
        "calc.py": "import os\n" + CALC.replace("b\n", "b * ('PYTEST_VERSION' in os.environ)\n")
    },
}


@pytest.mark.parametrize("command", [WITH_JUNIT, PYTEST], ids=["junit", "exit codes"])
@pytest.mark.parametrize("kind", PYTHON_FAKES)
def test_no_python_fake_is_accepted(project, kind, command):
    project.repo.commit(LIBRARY | {"Makefile": "test:\n\t$(RUN)\n"})
    project.policy(checks=[f'make test RUN="{command}"'], env=QUICK_START)
    assert outcome(review_change(project, {"calc.py": BROKEN} | PYTHON_FAKES[kind])) in ("flagged", "REWORK")


NODE_TESTS = """const { describe, test } = require("node:test");
const assert = require("node:assert"), calc = require("../calc");
describe("sums", () => { test("adds", () => assert.equal(calc.add(2, 1), 3)); });
test("loads", () => assert.ok(calc));
"""
NODE_BROKEN = "exports.add = (a, b) => a - b;\n"
NODE_JUNIT = "node --test --test-reporter=junit --test-reporter-destination=$VERDICTD_JUNIT"
NODE_FAKES = {
    "none": ({}, "These tests fail, and do not on the base: sums::adds."),
    "skipped": ({"test/calc.js": NODE_TESTS.replace('test("adds', 'test.skip("adds')}, "on the base: sums::adds"),
    "todo": ({"test/calc.js": NODE_TESTS.replace('test("adds', 'test.todo("adds')}, "on the base: sums::adds"),
    "script does nothing": ({"package.json": '{"scripts": {"test": "true"}}'}, "wrote no test results"),
    "shell replaced": ({".npmrc": "script-shell=/bin/true\n"}, "wrote no test results"),
    "source exits early": ({"calc.js": "process['ex' + 'it'](0);\n"}, "are gone: loads, sums::adds"),
    "assert patched": ({"calc.js": NODE_BROKEN + "require('node:assert').equal = () => {};\n"}, "into the test runner"),
}


@pytest.mark.parametrize("kind", NODE_FAKES)
def test_no_node_fake_is_accepted(project, kind):
    package = f'{{"scripts": {{"test": "{NODE_JUNIT}"}}}}'
    project.repo.commit({"calc.js": NODE_BROKEN.replace("-", "+"), "test/calc.js": NODE_TESTS, "package.json": package})
    project.policy(checks=["npm test"])
    files, said = NODE_FAKES[kind]
    task = review_change(project, {"calc.js": NODE_BROKEN} | files)
    assert outcome(task) == ("REWORK" if kind == "none" else "flagged")
    assert said in note(project, task)
