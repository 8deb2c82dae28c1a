"""A slug for a task whose author gave only a title."""

import itertools
import re
import unicodedata

from verdictd.daemon.cli.session import CliSession
from verdictd.protocol.refusals import Refused

_SLUG_CHARS_MAX = 28


def free_slug(cli: CliSession, title: str) -> str:
    """Make a slug that no task has, since drafting again under one would replace that draft."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower())
    stem = "-".join(words)
    if len(stem) > _SLUG_CHARS_MAX:
        stem = stem[: _SLUG_CHARS_MAX + 1].rsplit("-", 1)[0]
    stem = stem or "task"
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if not is_taken(cli, slug))


def is_taken(cli: CliSession, slug: str) -> bool:
    try:
        return bool(cli.find(slug))
    except Refused as refusal:
        return refusal.code != "not_found"
