"""Globs, all compiled by wcmatch."""

import re
from collections.abc import Iterable

from wcmatch import fnmatch, glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX


def path_pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """Matches a whole path as a shell does: `*` stays within a folder, and `**` crosses them."""
    # wcmatch would read the stars of `src/**.py` as one.
    return _any_of(glob.translate([re.sub(r"\*\*(?=[^/*])", "**/*", each) for each in globs], flags=_FLAGS, limit=0)[0])


def name_pattern(globs: Iterable[str], prefix: str = "") -> re.Pattern[str]:
    """Matches text in which a slash is a character like any other, after a literal prefix."""
    prefixed = [fnmatch.escape(prefix) + each for each in globs]
    return _any_of(fnmatch.translate(prefixed, flags=_FLAGS & ~glob.GLOBSTAR, limit=0)[0])


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Joins them into one expression, since each set of globs is tried on every changed file."""
    return re.compile("|".join(patterns) or "(?!)")


class Globs:
    """Matches as .gitignore does: a glob with no slash at any depth, and a folder for all that is in it."""

    def __init__(self, globs: Iterable[str]) -> None:
        globs = [each.rstrip("/") for each in globs]
        paths = [each.removeprefix("./").lstrip("/") for each in globs if "/" in each]
        self._names = name_pattern(each for each in globs if "/" not in each)
        self._paths = path_pattern([*paths, *(f"{each}/**" for each in paths)])

    def __contains__(self, path: str) -> bool:
        return any(map(self._names.fullmatch, path.split("/"))) or self._paths.fullmatch(path) is not None
