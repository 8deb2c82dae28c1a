"""A unified diff, cut into files and numbered lines."""

import re

from msgspec import Struct

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Line(Struct, frozen=True):
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


class FileDiff(Struct):
    name: str
    lines: list[Line]

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def split_diff(diff: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    old = new = 0
    is_in_hunk = False
    # Not splitlines: a file's own text may hold other line breaks, and must not pass for a header.
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if text.startswith("diff --git "):
            files.append(FileDiff(_name(text.removeprefix("diff --git ")), []))
            is_in_hunk = False
        elif hunk := _HUNK.match(text):
            old, new, is_in_hunk = int(hunk[1]), int(hunk[2]), True
            files[-1].lines.append(Line("note", text))
        elif is_in_hunk and (kind := _KINDS.get(text[:1])):
            has_old, has_new = kind != "added", kind != "removed"
            files[-1].lines.append(Line(kind, text, old if has_old else None, new if has_new else None))
            old, new = old + has_old, new + has_new
        elif not text.startswith(("index ", "--- ", "+++ ")):
            files[-1].lines.append(Line("note", text))
    return files


def _name(paths: str) -> str:
    """One path if both sides have the same, else both as git wrote them."""
    same = re.fullmatch(r"a/(.*) b/\1", paths)
    return same[1] if same else paths
