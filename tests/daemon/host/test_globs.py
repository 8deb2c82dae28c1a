"""The three places that take globs, with the meaning that the manual gives them."""

import pytest

from tests.support.repository import Repository
from verdictd.daemon.host.files import find
from verdictd.protocol.globs import Globs

FILES = [".env", "a/.env", "a/b/c.xml", "a/node_modules/x/.env", "a/x.xml", "node_modules/x/.env"]


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        (".env", [".env"]),
        ("./*", [".env", "a", "link", "node_modules"]),
        ("**/.env", [".env", "a/.env"]),
        ("*/*.xml", ["a/x.xml"]),
        ("a/**/*.xml", ["a/b/c.xml", "a/x.xml"]),
        ("a/b/", ["a/b"]),
        ("a/b/**", ["a/b/c.xml"]),
        ("node_modules/*/.env", ["node_modules/x/.env"]),
        ("**/node_modules/x", ["a/node_modules/x", "node_modules/x"]),
        ("[a-c]/?.xml", ["a/x.xml"]),
        ("link/x.xml", []),
        ("../*", []),
        ("/*", []),
    ],
)
def test_copy_and_junit_match_from_the_projects_folder_and_follow_no_link(tmp_path, glob, found):
    Repository(tmp_path).write(dict.fromkeys(FILES, ""))
    (tmp_path / "link").symlink_to("a")
    assert [str(path.relative_to(tmp_path)) for path in find(tmp_path, glob)] == found


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        (".env", [".env", "a/.env", "a/node_modules/x/.env", "node_modules/x/.env"]),
        ("/.env", [".env"]),
        ("b/", ["a/b/c.xml"]),
        ("a/*.xml", ["a/x.xml"]),
        ("./a/b", ["a/b/c.xml"]),
        ("a/**.xml", ["a/b/c.xml", "a/x.xml"]),
    ],
)
def test_protected_matches_as_gitignore_does(glob, found):
    assert [path for path in FILES if path in Globs([glob])] == found
