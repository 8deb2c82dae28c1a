import json

import pytest

from verdictd.protocol.review.verdict import FORM, NoVerdict, Verdict, parse_verdict

PLAIN = "verdict: accept\nevidence: pytest gave 3 passed\narchitecture: none\nfindings: none"
ACCEPTED = Verdict(verdict="accept", evidence="pytest gave 3 passed")
AS_JSON = {"verdict": "accept", "evidence": "pytest gave 3 passed", "architecture": "none", "findings": []}


@pytest.mark.parametrize(
    "output",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        f"I looked at it.\n\n```text\n{PLAIN}\n```\n\nThanks for asking.",
        f"{PLAIN}\nLet me know if you need more.",
        "**Verdict:** ACCEPT\n**Evidence**: pytest gave 3 passed\n**Architecture:** нет\n**Findings:** Нет.",
        "- verdict: `accept`\n- evidence: pytest gave 3 passed\n- architecture: None\n- findings: none",
        PLAIN.replace("architecture: none", "architecture: N/A").replace("findings: none", "findings: No issues."),
        json.dumps(AS_JSON),
        f"```json\n{json.dumps(AS_JSON, indent=2)}\n```",
    ],
)
def test_tolerated_spellings(output):
    assert parse_verdict(output) == ACCEPTED


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Looks good to me, accept.",
        FORM,
        json.dumps(AS_JSON)[:-10],
        json.dumps(AS_JSON).replace("{", '{"verdict": "rework", '),
        f"{PLAIN}\nverdict: rework",
        PLAIN.replace("accept", "accept with reservations"),
        PLAIN.replace("pytest gave 3 passed", ""),
        PLAIN.replace("pytest gave 3 passed", "none"),
        PLAIN.replace("findings: none", "findings:"),
        "\n".join(f"> {line}" for line in PLAIN.splitlines()),
        *("\n".join(line for line in PLAIN.splitlines() if line != gone) for gone in PLAIN.splitlines()),
    ],
)
def test_anything_doubtful_is_no_verdict(output):
    with pytest.raises(NoVerdict):
        parse_verdict(output)


def test_lists_hold_one_item_a_line():
    verdict = parse_verdict(
        "verdict: rework\nevidence: ran it\n  twice\narchitecture:\n- uses Redis, against ADR 3\n"
        "findings:\n1. None of the inputs is checked\n\n2. no test\n\nThat is all."
    )
    assert verdict.findings == ("None of the inputs is checked", "no test")
    assert verdict.divergences == ["uses Redis, against ADR 3"]
    assert verdict.evidence == "ran it\n  twice"


def test_unavailable_is_no_divergence():
    assert parse_verdict(PLAIN.replace("architecture: none", "architecture: unavailable — no ADRs")).divergences == []
