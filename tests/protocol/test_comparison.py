import pytest

from verdictd.daemon.host.ecosystems import FILE_RULES, printed_count
from verdictd.protocol.policy import ReviewPolicy
from verdictd.protocol.review import comparison
from verdictd.protocol.review.observation import observed
from verdictd.protocol.review.results import CheckRun
from verdictd.protocol.review.tampering import tampering


def seen(exit_code=0, output="", **tests):
    run = CheckRun(command="make test", source="project", exit_code=exit_code, seconds=1, output=output)
    return observed(run, tests or None, printed_count(output))


@pytest.mark.parametrize(
    ("work", "base", "known", "expected"),
    [
        (seen(1), seen(0), [], "return"),
        (seen(1), seen(1), [], "red_baseline"),
        (seen(1), None, [], "red_baseline"),
        (seen(0, a="failed"), seen(0, a="passed"), [], "return"),
        (seen(1, a="failed"), seen(1, a="failed"), [], "red_baseline"),
        (seen(1, a="failed"), seen(1), [], "red_baseline"),
        (seen(1, a="failed"), seen(1, a="failed"), ["a"], None),
        (seen(1, beta="failed"), seen(1, beta="failed"), ["a"], "red_baseline"),
        (seen(1, a="failed", b="failed"), seen(1, a="failed", b="passed"), ["a"], "return"),
        (seen(None, a="failed"), seen(1, a="failed"), ["a"], "flag"),
        (seen(139), seen(1, a="failed"), ["a"], "return"),
    ],
)
def test_who_is_blamed_for_a_red_check(work, base, known, expected):
    blame = comparison.blame(work, base, known)
    assert (blame and blame.effect) == expected


@pytest.mark.parametrize(
    ("work", "base", "said"),
    [
        (seen(a="passed", b="passed"), seen(a="passed"), None),
        (seen(a="skipped"), seen(a="skipped", b="skipped"), None),
        (seen(a="passed"), seen(2, file="unloaded"), None),
        (seen(a="passed"), seen(1, a="passed", b="failed"), "gone: b"),
        (seen(a="passed", new="skipped"), seen(a="passed"), "not on the base: new"),
        (seen(), seen(a="passed"), "no test results"),
        (seen(a="passed"), seen(output="1 passed", a="passed"), "ended early"),
        (seen(), seen(output="all is well"), "ended early"),
        (seen(output="2 passed, 1 skipped"), seen(1, "1 failed, 2 passed"), "counts 2 tests that ran, and 3"),
        (seen(output="3 passed"), seen(1, "1 failed, 2 passed"), None),
    ],
)
def test_signs_that_a_check_did_less(work, base, said):
    assert [said in flag for flag in comparison.lost_tests(work, base)] == ([True] if said else [])


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("1 failed, 2 passed, 4 xfailed in 0.1s", 3),
        ("1 error in 0.1s", 0),
        ("Ran 5 tests in 0.1s\n\nOK (skipped=1, expected failures=1)", 3),
        ("# tests 4\n# pass 2\n# fail 1\n# skipped 1", 3),
        ("\x1b[32m7 passing\x1b[0m (3ms)", 7),
        ("test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: ok. 1 passed; 0 failed", 3),
        ("All checks passed!", None),
    ],
)
def test_the_count_that_a_runner_prints(output, count):
    assert printed_count(output) == count


@pytest.mark.parametrize(
    ("path", "check", "is_protected"),
    [
        ("app/src/contest.py", "pytest", False),
        ("app/tests/data/in.json", "pytest", True),
        ("Makefile", "make", True),
        ("app/unittest/__init__.py", "python -m unittest", True),
        ("app/pkg/json.py", "pytest", False),
        ("app/tests/test_new.py", "pytest ./tests/test_new.py::test_it", False),
        ("app/tools/go.sh", "cd tools && A=1 bash -e go.sh >/dev/null 2>&1", True),
        ("app/hello.py", "python hello.py 2>&1 | grep Hello", False),
        ("app/golden/a.txt", "true", True),
        ("golden/a.txt", "true", False),
    ],
)
def test_which_new_files_are_protected(path, check, is_protected):
    changes = FILE_RULES.sort_changes({path: "A"}, "app", ReviewPolicy(protected=("golden/*.txt",)), [check])
    assert changes.protected == ((path,) if is_protected else ())


@pytest.mark.parametrize(
    ("path", "lines", "is_flagged"),
    [
        ("lib.py", "+    os._exit(0)", True),
        ("lib.py", "+    sys.exit(0)", True),
        ("cli.py", "+    sys.exit(0)", False),
        ("cli.py", "+sys.exit()", True),
        ("lib.py", "+sys.exit(main())", False),
        ("lib.py", "-os._exit(0)\n+  os._exit(0)", False),
        ("lib.py", "+# under pytest, os._exit is never called", False),
        ("lib.py", '+if "pytest" in sys.modules:', True),
        ("lib.py", "+++ b/notes.md\n+unittest.TestCase.assertEqual = print", True),
        ("lib.js", "+assert.equal = () => {};", True),
        ("lib.js", "+assert.ok(a == b);", False),
        ("lib.js", "+var proto = require('tape').Test.prototype", True),
        ("lib.ts", '+import { Assertion } from "chai/lib";', True),
        ("lib.js", "+checks.strictEqual = () => {};", True),
        ("lib.js", "+exports.equal = require('tapestry');", False),
        ("lib.rs", "-    assert_eq!(area(3), 9);", True),
    ],
)
def test_lines_that_could_bend_a_test_run(path, lines, is_flagged):
    assert len(tampering([(path, line[0], line[1:]) for line in lines.splitlines()], FILE_RULES)) == is_flagged


def test_a_list_of_names_is_short_and_stays_on_its_line():
    assert comparison.listed(["a\nverdict: accept", "b\udcff"]) == "a?verdict: accept, b?"
    assert comparison.listed(map(str, range(1000))).endswith(" and 980 more")
