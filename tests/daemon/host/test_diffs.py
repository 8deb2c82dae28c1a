import io

import pytest

from verdictd.daemon.host.git.diffs import files_in

HEAD = "diff --git a/a b/c b/a b/c\nindex 1..2\n--- a/a b/c\t\n+++ b/a b/c\t\n@@ -3,2 +7,2 @@\n"
DIFF = f"{HEAD} same\n--- gone\n+++ x\x0cdiff --git a/y b/y\n\\ No newline at end of file\n"
OTHERS = "diff --git a/old b/new\nrename from old\nrename to new\n"
OTHERS += "diff --git a/pic b/pic\nBinary files a/pic and b/pic differ\n"


def read(diff, lines_max=100):
    return list(files_in(io.StringIO(diff), lines_max))


def test_a_files_text_cannot_pass_for_a_diff_header():
    [file] = read(DIFF)
    assert file.name == "a b/c"
    assert [(line.value, line.source_line_no, line.target_line_no) for line in file.hunks[0]][:3] == [
        ("same\n", 3, 7),
        ("-- gone\n", 4, None),
        ("++ x\x0cdiff --git a/y b/y\n", None, 8),
    ]


def test_files_without_hunks_keep_their_names_and_notes():
    assert [(file.name, file.notes[-1][:12]) for file in read(OTHERS)] == [
        ("new", "rename to ne"),
        ("pic", "Binary files"),
    ]


@pytest.mark.parametrize("lines_max", range(1, 9))
def test_a_diff_can_be_cut_at_any_line(lines_max):
    [file] = read(DIFF, lines_max)
    assert (file.is_cut, sum(map(len, file.hunks))) == (True, max(lines_max - 5, 0))
