"""What the briefs for reviewers and for executors share."""

from collections.abc import Iterator
from functools import cache

lazy from jinja2 import Environment, PackageLoader, StrictUndefined, Template

LINE_CHARS_MAX = 4000


@cache
def brief_template(package: str) -> Template:
    templates = Environment(loader=PackageLoader(package, "."), undefined=StrictUndefined, trim_blocks=True)
    templates.filters["quoted"] = quoted
    return templates.get_template("brief.md")


def quoted(text: str) -> str:
    """Every line of it is marked as someone else's, so none can pass for an instruction or a verdict."""
    return "\n".join(piece for line in text.splitlines() for piece in _pieces(line)) or "> (empty)"


def _pieces(line: str) -> Iterator[str]:
    for start in range(0, len(line) or 1, LINE_CHARS_MAX):
        yield f"{'>…' if start else '> '}{line[start : start + LINE_CHARS_MAX]}"
