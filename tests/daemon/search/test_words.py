import pytest
from hypothesis import given
from hypothesis import strategies as st

from verdictd.daemon.search.words import SNIPPET_CHARS, snippet, terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("retry", "It retries twice."),
        ("миграция", "После миграций всё упало"),
        ("ёлка", "ЕЛКИ"),
        ("учет", "учёт"),
        ("user name", "call getUserName()"),
        ("get_user_name", "getUserName"),
        ("http server", "HTTPServer"),
        ("url", "URLs"),
        ("config", "src/app.config.ts"),
        ("utf8", "UTF-8"),
        ("file", "ﬁles"),
        ("café", "cafe\u0301"),
        ("数据库", "«数据库»"),
        ("हिन्दी", "हिन्दी।"),
    ],
)
def test_a_query_finds_another_form_of_its_words(query, text):
    assert set() < set(terms(query).split()) <= set(terms(text).split())


@pytest.mark.parametrize(("query", "text"), [("数据", "数据库"), ("ह", "हिन्दी"), ("sha", "sha256"), ("the и", "the и")])
def test_parts_of_other_words_and_stop_words_find_nothing(query, text):
    assert not set(terms(query).split()) & set(terms(text).split())


def test_a_snippet_shows_the_stretch_with_most_of_the_words():
    text = "A cache. " + "filler " * 100 + "The caches\nexpired, twice. " + "filler " * 100
    shown = snippet(text, set(terms("cache expire").split()))
    assert shown.startswith("…filler ") and shown.endswith(" filler…")
    assert "The [caches] [expired], twice." in shown
    assert snippet("Nothing  here.", {"cach"}) == "Nothing here."


@given(st.text(), st.integers(1, 50))
def test_any_text_gives_plain_terms_and_a_short_snippet(text, times):
    found = terms(text).split()
    assert all(char.isalnum() or not char.isascii() for term in found for char in term)
    assert len(snippet(text * times, set(found))) <= 2 * SNIPPET_CHARS + 4
