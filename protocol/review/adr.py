"""Architecture decision records: their form, and which of them bear on a change."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from verdictd.protocol.globs import name_pattern
from verdictd.protocol.refusals import Refused

_LISTED_MAX = 50
_PATTERN_BYTES_MAX = 200
_SECTIONS = {
    "context": ("context", "контекст"),
    "decision": ("decision", "решение"),
    "consequences": ("consequences", "последствия"),
    "alternatives": ("alternatives", "considered options", "альтернативы", "рассмотренные альтернативы"),
}
_SECTION_NAMED = {name: section for section, names in _SECTIONS.items() for name in names}
_HEADING = re.compile(r"#{1,4}\s(.*)")
_CODE_SPAN = re.compile(r"`([^`\n]{1,100})`")
_TEMPLATE = (
    "## Context\nWhat forces a choice.\n\n## Decision\nWhat is done from now on.\n\n"
    "## Consequences\nOptional.\n\n## Alternatives\nOptional."
)


class Adr(Struct, frozen=True, kw_only=True):
    id: int
    title: str
    body: str
    paths: tuple[str, ...] = ()
    """With none, it covers the whole project."""
    is_proposed: bool = False
    """The task under review proposes it. Otherwise it is in force."""
    replaces: tuple[int, ...] = ()
    """The ADRs in force that a proposal would end."""

    @property
    def decision(self) -> str:
        """An imported ADR may have no such section."""
        return sections(self.body).get("decision") or self.body

    @property
    def identifiers(self) -> list[str]:
        return list(dict.fromkeys(_CODE_SPAN.findall(self.decision)))

    def covered(self, files: Iterable[str], subfolder: str) -> list[str]:
        """`files` are from the top of the repository, and `paths` from the project's folder within it."""
        if not self.paths:
            return list(files)
        return list(filter(_compiled(self.paths, subfolder and f"{subfolder}/").match, files))


def sections(body: str) -> dict[str, str]:
    """Other headings are text of the section above them. Of repeated sections the first counts."""
    found: dict[str, list[str]] = {}
    current: list[str] = []
    for line in body.removeprefix("\ufeff").splitlines():
        heading = _HEADING.match(line)
        if section := heading and _SECTION_NAMED.get(heading[1].strip().removesuffix(":").strip().casefold()):
            found.setdefault(section, current := [])
        else:
            current.append(line)
    return {section: "\n".join(lines).strip() for section, lines in found.items()}


def require_form(body: str, paths: Sequence[str], supersedes: Sequence[int]) -> None:
    found = sections(body)
    if missing := [name.title() for name in ("context", "decision") if not found.get(name)]:
        problem = f"An ADR needs text under a {' and a '.join(missing)} heading. Write:\n\n{_TEMPLATE}"
        raise Refused("invalid_argument", problem)
    if max(len(paths), len(supersedes)) > _LISTED_MAX or any(len(each.encode()) > _PATTERN_BYTES_MAX for each in paths):
        problem = f"`paths` and `supersedes` hold at most {_LISTED_MAX} entries, of {_PATTERN_BYTES_MAX} bytes each."
        raise Refused("too_large", problem)
    for pattern in paths:
        # Such a pattern would match nothing, and the ADR would never be shown.
        if not pattern.isprintable() or re.search(r'^$|^[/!~ ]| $|[{"\\]|(^|/)\.\.(/|$)', pattern):
            raise Refused(
                "invalid_argument",
                f"`paths` cannot use {pattern!r}. Give files, folders or globs from the project's folder, "
                "such as src/db or *.sql, with no braces, quotes, backslashes or negation.",
            )


def bearing_on(adrs: Sequence[Adr], files: Collection[str], subfolder: str) -> tuple[Adr, ...]:
    """Pick the ADRs that cover the project or one of `files`, every proposal, and what a proposal would end."""
    challenged = {replaced for adr in adrs for replaced in adr.replaces}
    return tuple(
        adr for adr in adrs if adr.is_proposed or adr.id in challenged or not adr.paths or adr.covered(files, subfolder)
    )


def replacement_flags(adrs: Iterable[Adr]) -> list[str]:
    """An acceptance ends an ADR only if a reviewer, or the person, has spoken to that."""
    return [
        f"The task proposes ADR {adr.id} ({adr.title}) in place of ADR {', '.join(map(str, adr.replaces))}. "
        "Accepting the task puts it in force."
        for adr in adrs
        if adr.replaces
    ]


@lru_cache(maxsize=1024)
def _compiled(paths: tuple[str, ...], prefix: str) -> re.Pattern[str]:
    return name_pattern(dict.fromkeys(glob for pattern in paths for glob in _globs(pattern)), prefix)


def _globs(pattern: str) -> list[str]:
    """Errs towards a match: `*` crosses folders, and brackets are also taken as they are, as in app/[id]."""
    glob = pattern.removeprefix("./").rstrip("/").replace("**/", "*")
    if glob in ("", "."):
        return ["*"]
    return [each + below for each in (glob, glob.replace("[", "[[]")) for below in ("", "/*")]
