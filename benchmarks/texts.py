"""Invented words, drawn by Zipf's law from 50,000 less the 30 commonest, which in real text are stop words."""

import random
from itertools import accumulate

draw = random.Random(1)
WORDS = ["".join(draw.choices("abcdefghiklmnoprtuvw", k=draw.randint(4, 8))) for _ in range(50_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(31, len(WORDS) + 31)))


def words(count: int) -> str:
    return " ".join(draw.choices(WORDS, cum_weights=_WEIGHTS, k=count))


def prose(count: int) -> str:
    """About four words in ten are stop words. 180 words make 1 KB."""
    return words(count * 6 // 10) + " of the" * (count // 5)


TASK_TEXT, REPORT = prose(200)[:1024], prose(400)[:2048]
"""For a lifecycle."""
