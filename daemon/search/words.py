"""From text to the terms that are indexed and looked up, and from terms back to a snippet."""

import re
import unicodedata
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import islice

import Stemmer  # type: ignore[import-not-found]

SNIPPET_CHARS = 280
_LEAD_CHARS = 60
_MATCHES_WEIGHED_MAX = 40
_WORD_CHARS_MAX = 80
_BLOCK_CHARS = 4000
_BLOCKS_READ_MAX = 5

_STOP_WORDS = """
    a an and are as at be been but by can did do does for from had has have how i if in into is it its of on or our s
    so t than that the their them then there these they this to was we were what when where which who why will with you
    а без бы был была были было быть в во вот вы где да для до его ее если есть же за и из или их к как ко когда ли
    мы на над не него нее ни но о об он она они оно от по под почему при про с со так то тот у уже чем что чтобы это
    этот эта эти я"""
_IGNORED = frozenset(_STOP_WORDS.split())
_WORD = re.compile(r"[^ ._-](?:[^ ]*[^ ._-])?")
_PART_BOUNDARY = re.compile(r"[._-]+|(?<=[a-zа-яё0-9])(?=[A-ZА-ЯЁ])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STEMMERS = (
    (re.compile("[a-z]+"), Stemmer.Stemmer("english", 0)),
    (re.compile("[а-я]+"), Stemmer.Stemmer("russian", 0)),
)


class _Blanks(dict[int, int]):
    """For `str.translate`: a space in place of whatever is no part of a word, so positions stay the same."""

    def __missing__(self, code: int) -> int:
        # Marks count, since `\w` would cut a Hindi or Thai word at each vowel sign.
        is_kept = chr(code) in "._-" or unicodedata.category(chr(code))[0] in "LNM"
        self[code] = code if is_kept else ord(" ")
        return self[code]


_BLANKS = _Blanks()


def terms(text: str) -> str:
    """Give the terms of `text`, between spaces. They hold no ASCII punctuation, so none can be an operator."""
    chunks = text.split()
    # The cache alone is twice as fast, and it must not keep long chunks.
    return " ".join(map(_known if max(map(len, chunks), default=0) <= _WORD_CHARS_MAX else _terms_of, chunks))


def _terms_of(chunk: str) -> str:
    return _known(chunk) if len(chunk) <= _WORD_CHARS_MAX else _analyse(chunk)


def _analyse(chunk: str) -> str:
    found = []
    # In slices, since normalising a run of combining marks takes quadratic time.
    slices = (chunk[start : start + _WORD_CHARS_MAX] for start in range(0, len(chunk), _WORD_CHARS_MAX))
    for word in _WORD.findall("".join(unicodedata.normalize("NFKC", each) for each in slices).translate(_BLANKS)):
        parts = _PART_BOUNDARY.split(word)
        found += [*parts, "".join(parts)] if len(parts) > 1 else parts
    folded = (_folded(word[:_WORD_CHARS_MAX]) for word in found)
    return " ".join(_stem(word) for word in folded if word not in _IGNORED)


_known = lru_cache(maxsize=50_000)(_analyse)


def _folded(text: str) -> str:
    return text.casefold().replace("ё", "е")


def _stem(word: str) -> str:
    for alphabet, stemmer in _STEMMERS:
        if alphabet.fullmatch(word):
            return str(stemmer.stemWord(word))
    return word


def snippet(text: str, wanted: Set[str]) -> str:
    """Give the stretch of `text` with the most of the `wanted` terms, each in [brackets]; else its beginning."""
    matches = list(islice(_first_matches(text, wanted), _MATCHES_WEIGHED_MAX))

    def variety(start: int) -> int:
        near = (found for at, _, found in matches if start <= at < start + SNIPPET_CHARS - _LEAD_CHARS)
        return len(set().union(*near))

    first = max((at for at, _, _ in matches), key=variety, default=0)
    start = max(min(first - _LEAD_CHARS, len(text) - SNIPPET_CHARS), 0)
    end = start + SNIPPET_CHARS
    if start:
        start = text.find(" ", start, first) + 1 or start
    if end < len(text) and (space := text.rfind(" ", end - _LEAD_CHARS, end)) > 0:
        end = space
    stretch, parts, done = text[start:end], [], 0
    for at, until, _ in _matches(stretch, wanted):
        parts += [stretch[done:at], f"[{stretch[at:until]}]"]
        done = until
    marked = " ".join("".join([*parts, stretch[done:]]).split())
    return f"{'…' if start else ''}{marked}{'…' if end < len(text) else ''}"


def _first_matches(text: str, wanted: Set[str]) -> Iterator[tuple[int, int, Set[str]]]:
    """Of a long text, only a few blocks are analysed: those in which a term's first letters occur."""
    beginnings = {term[: max(len(term) - 1, 3)] for term in wanted}
    blocks = ((at, text[at : at + _BLOCK_CHARS + _WORD_CHARS_MAX]) for at in range(0, len(text), _BLOCK_CHARS))
    likely = ((at, block) for at, block in blocks if not at or any(map(_folded(block).__contains__, beginnings)))
    for at, block in islice(likely, _BLOCKS_READ_MAX):
        yield from ((at + start, at + end, found) for start, end, found in _matches(block, wanted))


def _matches(text: str, wanted: Set[str]) -> Iterator[tuple[int, int, Set[str]]]:
    for word in _WORD.finditer(text.translate(_BLANKS)):
        if not wanted.isdisjoint(found := _terms_of(word[0]).split()):
            yield word.start(), word.end(), wanted & set(found)
