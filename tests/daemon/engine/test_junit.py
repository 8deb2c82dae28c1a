import os

import pytest

from verdictd.daemon.engine import junit
from verdictd.daemon.engine.junit import Unreadable, read_results
from verdictd.daemon.host.files import find

ONE_TEST = '<testsuite><testcase classname="c" name="é"/></testsuite>'


def read(path, data):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_results({path: ""}, str)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_are_read_however_they_are_saved(tmp_path, encoding):
    assert read(tmp_path / "r.xml", f"{ONE_TEST}\r\n".encode(encoding)) == {"c::é": "passed"}


def test_a_passing_namesake_does_not_hide_a_failure(tmp_path):
    cases = '<testcase name="t"/><testcase name="t"><failure/></testcase><testcase name="t"/>'
    assert read(tmp_path / "r.xml", f"<testsuites>{cases}</testsuites>") == {"t": "failed"}


def test_a_file_that_fails_to_load_is_told_from_a_test(tmp_path):
    text = '<testsuite name="pytest"><testcase classname="" name="tests.test_a"><error/></testcase></testsuite>'
    assert read(tmp_path / "r.xml", text) == {"tests.test_a": "unloaded"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        ONE_TEST[:-3],
        "<html/>",
        '<?xml version="1.0" encoding="no-such"?><testsuite/>',
        '<!DOCTYPE a [<!ENTITY e "x">]><testsuite name="&e;"/>',
        "<testsuite>" * 3000 + "</testsuite>" * 3000,
    ],
    ids=["empty", "cut off", "not JUnit", "unknown encoding", "entities", "too deep"],
)
def test_bad_results_are_refused(tmp_path, text):
    with pytest.raises(Unreadable, match=r"r\.xml"):
        read(tmp_path / "r.xml", text)


def test_a_huge_file_and_a_pipe_are_refused_without_reading_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 100 * junit.BYTES_MAX)
    for name, reason in (("pipe", "not a regular file"), ("huge", "over 32 MiB")):
        with pytest.raises(Unreadable, match=reason):
            read_results({tmp_path / name: ""}, str)


def test_globs_never_enter_a_link(tmp_path):
    for name in ("in/r.xml", "in/a/b/r.xml", "in/node_modules/r.xml", "out/r.xml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    inside = tmp_path / "in"
    (inside / "link").symlink_to(tmp_path / "out")
    assert find(inside, "**/*.xml") == [inside / "a/b/r.xml", inside / "r.xml"]
    assert find(inside, "link/r.xml") == find(inside, "../out/r.xml") == find(inside / "link", "*") == []
