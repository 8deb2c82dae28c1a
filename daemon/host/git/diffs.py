"""Reading git's diffs with unidiff, one file at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from unidiff.patch import Hunk, PatchSet

_HUNK_SIZES = re.compile(r"(-\d+)\S* (\+\d+)\S*")


class FileDiff(NamedTuple):
    name: str
    notes: list[str]
    """What git says about the file, such as that it is new or binary."""
    hunks: Sequence[Hunk]
    is_cut: bool


def files_in(diff: Iterable[str], lines_max: int) -> Iterator[FileDiff]:
    """Keeps `lines_max` lines of each file. The diff may end anywhere."""
    lines: list[str] = []
    for line in chain(diff, ["diff --git "]):
        if line.startswith("diff --git "):
            yield from [_parse(lines, len(lines) >= lines_max)] if lines else []
            lines = [line]
        elif 0 < len(lines) < lines_max:
            lines.append(line)


def _parse(lines: list[str], is_cut: bool) -> FileDiff:
    head = list(takewhile(lambda line: not line.startswith(("--- ", "@@")), lines))
    if starts := [number for number, line in enumerate(lines) if line.startswith("@@")]:
        # unidiff refuses a hunk that was cut short, so the last one is given the size that it has.
        old, new = (sum(line[:1] in signs for line in lines[starts[-1] :]) for signs in ("- ", "+ "))
        lines[starts[-1]] = _HUNK_SIZES.sub(rf"\1,{old} \2,{new}", lines[starts[-1]], count=1)
        lines = lines if old or new else lines[: starts[-1]]
    # The first line is ambiguous if a name has " b/" in it, so it is read only where there is no other.
    found = PatchSet(lines[len(head) :] if starts else head[:1])
    notes = [line.rstrip("\n") for line in head[1:] if not line.startswith("index ")]
    return FileDiff(found[0].path if found else "", notes, found[0] if found else [], is_cut)
