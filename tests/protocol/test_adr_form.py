import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import refused
from verdictd.protocol.review.adr import Adr, require_form, sections

BODY = "## Context\nwhy\n## Decision\nwhat"


@pytest.mark.parametrize(
    "body",
    [
        BODY,
        "A preamble.\n# DECISION:\nwhat\n\n#### context \nwhy\n",
        "\ufeff## Контекст\r\nwhy\r\n## Решение:\r\nwhat\r\n",
        f"{BODY}\n## Decision\nsecond thoughts",
        f"{BODY}\n## Considered options\nothers",
    ],
)
def test_both_sections_are_found(body):
    require_form(body, (), ())
    assert (sections(body)["context"], sections(body)["decision"]) == ("why", "what")


def test_another_heading_is_text_of_the_section_above():
    assert sections(f"{BODY}\n### Details\nmore")["decision"] == "what\n### Details\nmore"


@pytest.mark.parametrize(
    "decision",
    ["", "**Decision**\nx", "##Decision\nx", "##### Decision\nx", " ## Decision\nx", "# Decision\n \n# Decision\nx"],
)
def test_a_missing_section_is_refused_with_a_template(decision):
    with refused("invalid_argument") as caught:
        require_form(f"## Context\nwhy\n{decision}", (), ())
    assert "under a Decision heading" in caught.value.message
    require_form(caught.value.message, (), ())


@given(st.lists(st.sampled_from(["# Context", "## decision:", "#", "\r", ""]) | st.text()).map("\n".join))
def test_no_later_text_changes_a_section(rest):
    assert sections(f"{BODY}\n# Alternatives\n{rest}").items() >= {("context", "why"), ("decision", "what")}


@pytest.mark.parametrize("pattern", ["", "/src", "../src", "!src", "*.{js,ts}", "src\\db", " src", "a\nb"])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with refused("invalid_argument"):
        require_form(BODY, [pattern], ())


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [
        ("db", ["db/a.py", "db/old/b.sql"]),
        ("./db/", ["db/a.py", "db/old/b.sql"]),
        ("db/**", ["db/a.py", "db/old/b.sql"]),
        ("db/**/*.py", ["db/a.py"]),
        ("*.sql", ["db/old/b.sql"]),
        ("**/dbx.py", ["dbx.py"]),
        ("app/[id]", ["app/[id]/page.js"]),
    ],
)
def test_paths_are_globs_from_the_projects_folder(pattern, covered):
    inside = [f"api/{name}" for name in ("db/a.py", "db/old/b.sql", "dbx.py", "app/[id]/page.js")]
    adr = Adr(id=1, title="t", body=BODY, paths=(pattern,))
    assert adr.covered([*inside, "db/a.py"], "api") == [f"api/{name}" for name in covered]
