import pytest

from verdictd.daemon.host.secrets.hiding import HidingEnds, HidingStream, Secret, Secrets
from verdictd.daemon.host.secrets.values import secrets_of_file

KEY = "q7Zr2LmX9vTb4KdW8nYc3HpF"


def hidden(file_text, printed):
    return Secrets(secrets_of_file(file_text, "a file")).hide_text(printed)


@pytest.mark.parametrize("size", [1, 2, 5, 11])
@pytest.mark.parametrize("before", [b"", b"a line\n"])
def test_a_secret_is_hidden_wherever_the_stream_is_cut(size, before):
    shown, data = [], before + b"s3 s3crets3cret and s3cret"
    stream = HidingStream(Secrets([Secret(b"s3cret", "a test")]), shown.append)
    for start in range(0, len(data), size):
        stream.write(data[start : start + size])
    stream.close()
    assert b"".join(shown) == before + b"s3 [hidden][hidden] and [hidden]"


def test_an_endless_line_is_passed_on_and_no_secret_is_cut_in_two():
    shown = []
    stream = HidingStream(Secrets([Secret(KEY.encode(), "a test")]), shown.append)
    for _ in range(100):
        stream.write(f"{KEY} ".encode() * 111)
    assert shown
    stream.close()
    assert b"".join(shown) == b"[hidden] " * 11_100


@pytest.mark.parametrize("count", [10, 4000, 20_000])
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_of_a_long_stream_the_ends_are_kept_with_no_part_of_a_secret(count, gap):
    shown, data = [], ("first" + f"{KEY} ordinary{gap}" * count + "last").encode()
    stream = HidingEnds(Secrets([Secret(KEY.encode(), "a test")]), shown.append, 100_000)
    for start in range(0, len(data), 1001):
        stream.write(data[start : start + 1001])
    stream.close()
    text = b"".join(shown).decode()
    assert (text[:13], text[-13:], set(text) & set(KEY) - set("ordinary")) == (
        "first[hidden]",
        f"ordinary{gap}last",
        set(),
    )
    assert (text.count("[hidden]") == count) == (count < 20_000)


@pytest.mark.parametrize(
    "text",
    [
        f"export A={KEY} # live\r\n",
        f'A="{KEY}"',
        f"[x]\nanything = '{KEY}'",
        f'{{"a": {{"b": "{KEY}"}}}}',
        f"a:\n  - b: {KEY}",
        f"<a><b>{KEY}</b></a>",
        f"machine h login me password {KEY}",
        f"URL=postgres://me:{KEY}@h/db",
        f"{KEY}\n",
    ],
)
def test_a_value_is_found_in_any_format(text):
    assert hidden(text, f"got {KEY}!") == "got [hidden]!"


@pytest.mark.parametrize("printed", ['p"a ss/w', r"p\"a ss/w", "p%22a%20ss%2Fw"])
def test_a_value_is_hidden_as_programs_spell_it(printed):
    assert hidden("PASSWORD='p\"a ss/w'", printed) == "[hidden]"


def test_the_ends_of_a_shortened_value_are_hidden():
    assert hidden(f"A={KEY}", f"'{KEY[:10]}...{KEY[-9:]}'") == "'[hidden]...[hidden]'"


def test_ordinary_values_stay():
    text = "DEBUG=true\nPORT=5432\nENV=development\nURL=http://localhost:3000\nAPI_KEY=\nTOKEN=${OTHER}"
    assert hidden(text, text) == text
