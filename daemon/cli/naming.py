"""A slug for a task whose author gave only a title."""

import itertools
import re
import unicodedata

from verdictd.daemon.cli.desk import Desk
from verdictd.protocol.refusals import Refused

_SLUG_CHARS_MAX = 28


def free_slug(desk: Desk, title: str) -> str:
    """Drafting again under a slug would replace that draft."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower())
    stem = "-".join(words)
    if len(stem) > _SLUG_CHARS_MAX:
        stem = stem[: _SLUG_CHARS_MAX + 1].rsplit("-", 1)[0]
    stem = stem or "task"
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if not is_taken(desk, slug))


def is_taken(desk: Desk, slug: str) -> bool:
    try:
        return bool(desk.find(slug))
    except Refused as refusal:
        return refusal.code != "not_found"
