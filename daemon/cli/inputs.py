"""Longer text and lengths of time, as a person gives them."""

import re
from pathlib import Path
from typing import Any

import click

from verdictd.daemon.host.textfiles import read_text
from verdictd.protocol.limits import LEASE_S_MAX

_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}

file_option = click.option(
    "-f", "--file", type=click.Path(path_type=Path), help="Read the text from a file, or - for standard input."
)
check_option = click.option(
    "-c", "--check", "checks", multiple=True, metavar="COMMAND", help="It must pass on the work. Repeat for more."
)
ai_option = click.option("--ai", "ai_eligible", is_flag=True, help="Offer the task to agents.")
priority_option = click.option(
    "--priority", type=click.IntRange(0, 4), default=2, metavar="N", help="0 is taken first. Default: 2."
)
no_change_option = click.option(
    "--no-change", "expects_change", flag_value=False, default=True, help="The work need not change any file."
)
round_option = click.option(
    "--round", type=click.IntRange(1), metavar="N", help="The round that you read. A later one is not judged."
)
criteria_version_option = click.option(
    "--criteria-version", type=click.IntRange(1), metavar="N", help="Likewise, the version of the criteria."
)


class Duration(click.ParamType[int]):
    name = "duration"

    def __init__(self, *, is_lease: bool = False) -> None:
        self._is_lease = is_lease

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"([0-9]{1,9})([smhd]?)", str(value))
        if found is None:
            self.fail(f"{value!r} is not a length of time, such as 90s, 30m, 8h or 2d.", param, ctx)
        seconds = int(found[1]) * _UNIT_S[found[2]]
        if self._is_lease and not 1 <= seconds <= LEASE_S_MAX:
            self.fail(f"a lease lasts from 1s to {LEASE_S_MAX // _UNIT_S['d']}d, and can be renewed.", param, ctx)
        return seconds


def given_text(text: str | None, file: Path | None) -> str | None:
    if file is None:
        return text
    if text is not None:
        raise click.UsageError("Give the text or --file, not both.")
    path = Path("/dev/stdin") if str(file) == "-" else file
    if not (text := read_text(path)).strip():
        raise click.UsageError(f"{path} is empty, so nothing was changed.")
    return text.strip("\n")


def edited(text: str, extension: str = ".md") -> str:
    """Let the person change the text in their editor."""
    saved = click.edit(text, extension=extension) or ""
    if not saved.strip():
        raise click.ClickException("The editor saved no text, so nothing was changed.")
    return saved.strip("\n")
