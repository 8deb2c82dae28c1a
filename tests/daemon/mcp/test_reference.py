from pathlib import Path

import pytest

from tests.support.tools_page import REGENERATE, reference


@pytest.mark.slow
def test_the_tool_reference_is_current():
    written = (Path(__file__).parents[3] / "docs" / "tools.md").read_text(encoding="utf-8")
    assert written == reference(), f"docs/tools.md is stale. Run: {REGENERATE}"


def test_the_reference_has_every_tool_that_the_person_sees(daemon):
    with daemon.person() as person:
        served = {tool["name"] for tool in person.request("tools/list", {})["tools"]}
    assert {line[4:] for line in reference().splitlines() if line.startswith("### ")} == served
