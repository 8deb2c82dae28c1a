"""Everything a command prints goes through here, so that no control character in anyone's text reaches a terminal.

rich's console and tables would double the time that `verdictd list` takes, so only its character widths are used.
"""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich.cells import cell_len, chop_cells, set_cell_size

from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.wording.events import Span

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "warning": {"fg": "yellow"},
    "bad": {"fg": "red"},
    "busy": {"fg": "blue"},
    "asking": {"fg": "magenta", "bold": True},
    "command": {"fg": "cyan"},
}
_GAP = "  "
_PROSE_WIDTH_MAX = 120
_FLEXIBLE_WIDTH_MIN = 16

Cell = Span | str


def is_terminal() -> bool:
    return sys.stdout.isatty()


def say(*parts: Cell, err: bool = False, nl: bool = True) -> None:
    click.echo("".join(_painted(_span(part)) for part in parts), err=err, nl=nl)


def print_json(value: object, *, indent: int | None = 2) -> None:
    say(json.dumps(value, indent=indent, ensure_ascii=False))


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def fitted_error(message: str) -> str:
    """Wrap a message that follows click's "Error: " between words, where a terminal would break it anywhere."""
    lines = visible(message).split("\n")
    if sys.stderr.isatty():
        room = min(_width(), _PROSE_WIDTH_MAX) - len("Error: ")
        unbroken = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        return "\n       ".join(piece for line in lines for piece in unbroken.wrap(line))
    return "\n".join(lines)


def heading(title: str, remark: str = "") -> None:
    say("\n", Span(title, "strong"), Span(remark and f"  {one_line(remark)}", "faint"))


def prose(text: str, style: str = "", *, indent: int = 2, lead: Cell = "", lines_max: int | None = None) -> None:
    """Print wrapped text. Every line is indented, so none of it can pass for a line of ours."""
    margin = indent + cell_len(_span(lead).text)
    room = max(min(_width(), _PROSE_WIDTH_MAX) - margin, _FLEXIBLE_WIDTH_MIN)
    lines = visible(text.replace("\r\n", "\n").strip("\n")).expandtabs(4).split("\n")
    if is_terminal():
        lines = [piece for line in lines for piece in _wrapped(line, room)]
    for number, line in enumerate(lines[:lines_max]):
        say(*((" " * margin,) if number else (" " * indent, lead)), Span(line, style))
    if lines_max and len(lines) > lines_max:
        say(" " * margin, Span(f"… {len(lines) - lines_max} more lines", "faint"))


def _wrapped(line: str, room: int) -> list[str]:
    hanging = " " * min(len(line) - len(line.lstrip(" -*")), room // 2)
    pieces = textwrap.wrap(line, room, subsequent_indent=hanging, break_on_hyphens=False)
    return [chopped for piece in pieces for chopped in chop_cells(piece, room)] or [""]


def fields(rows: Sequence[tuple[str, Cell | None]], *, indent: int = 2, lines_max: int | None = None) -> None:
    """Print labelled values, leaving out the empty ones."""
    shown = [(label, _span(value)) for label, value in rows if value]
    label_width = max((len(label) for label, _ in shown), default=0)
    for label, value in shown:
        prose(*value, indent=indent, lead=Span(label.ljust(label_width) + _GAP, "faint"), lines_max=lines_max)


def hints(*rows: tuple[str, str]) -> None:
    """Print commands to run next, each with what it does. They are never wrapped, so they can be copied."""
    width = max((cell_len(command) for command, _ in rows), default=0)
    fits = all(width + len(meaning) + len("  verdictd   ") <= _width() for _, meaning in rows)
    for command, meaning in rows:
        gap = " " * (width - cell_len(command)) + _GAP if fits else "\n      "
        say("  ", Span(f"verdictd {command}", "command"), Span(meaning and gap + meaning, "faint"))


def table(
    headers: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    *,
    flexible: int = -1,
    optional: int | None = None,
    indent: int = 0,
    headings: Mapping[int, tuple[str, str]] | None = None,
) -> None:
    """Print columns on a terminal, and whole values between tabs in a pipe.

    To fit, the `flexible` column is cut, and the `optional` one is left out. A header that starts with `>` aligns its
    column to the right. `headings` go before the rows with those numbers.
    """
    cells = [[Span(one_line(text), style) for text, style in map(_span, row)] for row in rows]
    if is_terminal() and any(header.lstrip(">") for header in headers):
        cells.insert(0, [Span(header.lstrip(">"), "faint") for header in headers])
    widths = _column_widths(cells, flexible, optional, _width() - indent) if cells else []
    for number, row in enumerate(cells):
        if headings and number in headings:
            heading(*headings[number])
        if is_terminal():
            columns = zip(row, widths, headers, strict=True)
            line = _GAP.join(_fitted(cell, width, header.startswith(">")) for cell, width, header in columns if width)
            click.echo(" " * indent + line.rstrip())
        else:
            say(" " * indent, "\t".join(cell.text for cell in row))


def _column_widths(cells: list[list[Span]], flexible: int, optional: int | None, room: int) -> list[int]:
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*cells, strict=True)]

    def left_over() -> int:
        return room - (sum(widths) - widths[flexible]) - len(_GAP) * sum(map(bool, widths[1:]))

    if optional is not None and left_over() < min(widths[flexible], 2 * _FLEXIBLE_WIDTH_MIN):
        widths[optional] = 0
    widths[flexible] = min(widths[flexible], max(left_over(), _FLEXIBLE_WIDTH_MIN))
    return widths


def cut_line(columns: Sequence[Span], rest: str) -> None:
    """Print one row of a table whose later rows are not known yet."""
    room = _width() - sum(cell_len(column.text) + len(_GAP) for column in columns)
    rest = one_line(rest)
    last = _fitted(Span(rest), max(room, _FLEXIBLE_WIDTH_MIN), is_right=False) if is_terminal() else rest
    click.echo(_GAP.join([*map(_painted, columns), last]).rstrip())


def _fitted(cell: Span, width: int, is_right: bool) -> str:
    padding = " " * (width - cell_len(cell.text))
    if cell_len(cell.text) > width:
        cell = Span(set_cell_size(cell.text, width - 1) + "…", cell.style)
    return padding + _painted(cell) if is_right else _painted(cell) + padding


def _span(cell: Cell) -> Span:
    return Span(cell) if isinstance(cell, str) else cell


def _painted(span: Span) -> str:
    """click takes the colour out again where the stream is not a terminal."""
    text = visible(span.text)
    is_plain = not (span.style and text) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if is_plain else click.style(text, **_STYLES[span.style])


def _width() -> int:
    return shutil.get_terminal_size().columns
