"""The fixed form in which a reviewer answers. Anything doubtful is no verdict."""

import re
from typing import Literal, cast, get_args

import msgspec
from msgspec import Struct

Ruling = Literal["accept", "rework", "failed"]

FORM = """\
verdict: accept | rework | failed
evidence: the commands that ran and what they gave
architecture: none | unavailable — why | one divergence a line
findings: none | one a line"""

_FIELDS = ("verdict", "evidence", "architecture", "findings")
SCHEMA = {
    "type": "object",
    "properties": {
        "verdict": {"type": "string", "enum": list(get_args(Ruling))},
        "evidence": {"type": "string", "description": "the commands that ran and what they gave"},
        "architecture": {"type": "string", "description": "`none`, `unavailable — why`, or one divergence a line"},
        "findings": {"type": "array", "items": {"type": "string"}},
    },
    "required": list(_FIELDS),
    "additionalProperties": False,
}
"""The same form, for a CLI with structured output. OpenAI's strict mode needs every field to be required."""

# A line quoted with ">" never matches: that is how a brief carries the author's text.
_KEY = re.compile(
    r" {0,3}(?:[-*] +|#{1,6} +|\d[.)] +)?[*_`]{0,3}(verdict|evidence|architecture|findings)[*_`]{0,3} ?:[*_]{0,3}(.*)",
    re.IGNORECASE | re.ASCII,
)
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_NOTHING = re.compile(
    r"(?:none(?: found)?|нет|n/a|not applicable"
    r"|no (?:divergences?|findings?|issues?|ADRs?)(?: found| in force| apply)?)"
    r"[*_`]*(?:\.?|\s*[—–(].*|\s+-\s.*)",
    re.IGNORECASE,
)
_UNAVAILABLE = re.compile(r"(?:unavailable|недоступн\w*)\b", re.IGNORECASE)
_DECORATION = " \t*_`"


class NoVerdict(Exception):
    """The reviewer failed to review. It is neither an acceptance nor a return."""


class Verdict(Struct, frozen=True, kw_only=True):
    verdict: Ruling
    evidence: str
    architecture: str = "none"
    """`none`, `unavailable — why`, or one divergence a line."""
    findings: tuple[str, ...] = ()

    @property
    def divergences(self) -> list[str]:
        return [line for line in self.architecture.split("\n") if line != "none" and not _UNAVAILABLE.match(line)]


def parse_verdict(output: str) -> Verdict:
    """Read the form out of a reviewer's output: as lines among prose, or as one JSON object."""
    text = output.strip()
    sections = _json_sections(text) or _line_sections(text)
    if missing := [field for field in _FIELDS if field not in sections]:
        raise NoVerdict(f"the answer has no {', '.join(missing)} field")
    rulings = {_first_line(section).strip(_DECORATION + ".").lower() for section in sections["verdict"]}
    if len(rulings) > 1:
        raise NoVerdict("the answer holds two different verdicts")
    if not rulings <= {"accept", "rework", "failed"}:
        raise NoVerdict("the verdict is not accept, rework or failed")
    evidence = "\n".join(line for section in sections["evidence"] for line in section if not _is_fence(line)).strip()
    if not evidence.strip(_DECORATION + "-—.") or says_nothing(evidence):
        raise NoVerdict("the evidence is empty")
    return Verdict(
        verdict=cast(Ruling, rulings.pop()),
        evidence=evidence,
        architecture="\n".join(_items("architecture", sections)) or "none",
        findings=tuple(_items("findings", sections)),
    )


_Sections = dict[str, list[list[str]]]


def _json_sections(text: str) -> _Sections:
    body = text.removeprefix("```json").removeprefix("```").removesuffix("```")
    try:
        fields = msgspec.json.decode(body, type=dict[str, str | list[str]])
    except msgspec.DecodeError:
        return {}
    # A JSON decoder keeps the last of two equal keys, which would hide a second verdict.
    if len(re.findall(r'(?<!\\)"verdict"\s*:', body, re.IGNORECASE)) > 1:
        raise NoVerdict("the answer holds two verdicts")
    sections: _Sections = {}
    for key, value in fields.items():
        lines = value.split("\n") if isinstance(value, str) else value or ["none"]
        # A section for each line, since nothing inside a JSON value is surrounding prose.
        sections[key.lower()] = [[line] for line in lines if line.strip()] or [[""]]
    return sections


def _line_sections(text: str) -> _Sections:
    sections: _Sections = {}
    current: list[str] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        if key := _KEY.fullmatch(line):
            current = [key[2].strip()]
            sections.setdefault(key[1].lower(), []).append(current)
        else:
            current.append(line.rstrip())
    return sections


def _items(field: str, sections: _Sections) -> list[str]:
    items = [item for section in sections[field] for item in _listed(section)]
    if not items:
        raise NoVerdict(f"the {field} field is empty; it takes 'none' when there is nothing to say")
    return list(dict.fromkeys(item for item in items if not says_nothing(item)))


def _listed(section: list[str]) -> list[str]:
    """Read the lines of a list. After a gap or a `none`, only a bullet carries it on: the rest is prose."""
    items: list[str] = []
    ended = False
    for line in map(str.strip, section):
        bullet = _BULLET.match(line)
        if not line or _is_fence(line):
            ended = bool(items)
        elif bullet or not ended:
            items.append(line[bullet.end() :] if bullet else line)
            ended = says_nothing(items[-1])
    return items


def _first_line(section: list[str]) -> str:
    return next((line for line in section if line.strip()), "")


def says_nothing(text: str) -> bool:
    return _NOTHING.fullmatch(text.strip(_DECORATION)) is not None


def _is_fence(line: str) -> bool:
    return line.lstrip().startswith(("```", "~~~"))
