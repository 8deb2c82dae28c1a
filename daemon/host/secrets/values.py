"""Finding the values in a settings file of any format, and telling keys from ordinary settings."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from verdictd.daemon.host.secrets.hiding import Secret

_NAMED_CHARS_MIN, _PRIVATE_CHARS_MIN, _VALUE_CHARS_MAX = 4, 8, 16_384
_SETTINGS_MAX = 200

_NAME = r"(?<![\w.-])([\w.-]++)"
_QUOTED = re.compile(rf"""{_NAME}["']?[ \t]*+[=:][ \t]*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)')""")
_BARE = re.compile(rf"""^[ \t#-]*+(?:export +)?{_NAME}[ \t]*+(?:=|:(?= ))[ \t]*+([^\s"'=].*)""")
_SPACED = re.compile(r"\b(password) +(\S+)|<([\w.-]++)>([^<]++)</")  # .netrc, and XML
_TOKEN = re.compile(r"[\w+/.~-]{12,}+=*", re.ASCII)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_SECRET_NAME = re.compile(r"secret|passw|(key|token|passphrase|pwd|credentials?|salt|(^|[_.-])(pass|auth))$", re.I)
_USER_IN_URL = re.compile(r"(?<=://)([^/\s:@]*+)(?::([^/\s]*))?@")
# A reference to a value, a placeholder, the frame of a key, a switch or a small number.
_NO_SECRET = re.compile(
    r"\$\{.*\}|\$[A-Z_]+|\{\{.*\}\}|<.*>|-----[A-Z ]*-----|(?i:true|false|null|none)|\d{1,5}|.{0,3}"
)
_ORDINARY = re.compile(
    r"[A-Za-z][a-z]{0,11}|TRUE|FALSE|[\d.:_-]{1,11}|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)[:\d]*/?"
)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_ordinary(value: str) -> bool:
    """Say whether it is a word, a number or a local address, which any output can hold by chance."""
    return _ORDINARY.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    for run in _RUN.findall(value):
        switches = len(re.findall(r"\d(?=\D)|\D(?=\d)", run))
        cases = len(re.findall(r"[a-z][A-Z]", run))
        if switches >= (1 if len(run) >= 16 else 3) or (len(run) >= 20 and 5 * cases >= len(run)):
            return True
    return False


def settings_in(text: str, *, is_code: bool = False) -> Iterator[tuple[str, str]]:
    """Find names and values in dotenv, INI, TOML, YAML, JSON or XML. In code, only quoted values count."""
    for line in text.splitlines():
        yield from ((name, double or single) for name, double, single in _QUOTED.findall(line))
        if not is_code:
            yield from ((name, value.partition(" #")[0].strip()) for name, value in _BARE.findall(line))
            yield from ((word or tag, value or inner) for word, value, tag, inner in _SPACED.findall(line))


def passwords_in_urls(text: str) -> Iterator[str]:
    """A user with no password is a token."""
    for user, password in _USER_IN_URL.findall(text):
        yield from filter(None, [password or (user if len(user) >= _PRIVATE_CHARS_MIN else "")])
        yield from [user] if password and looks_random(user) else []


def without_users(text: str) -> str:
    return _USER_IN_URL.sub("", text)


def secrets_of_file(text: str, source: str, *, is_code: bool = False) -> Iterator[Secret]:
    """Find a settings file's values that are not ordinary. In code or data, only named secrets count."""
    settings = list(settings_in(text, is_code=is_code))
    for name, value in settings:
        if is_secret_name(name):
            yield from secret(value, f"{name} in {source}")
    for password in passwords_in_urls(text):
        yield from secret(password, f"a URL in {source}")
    if is_code:
        return
    tokens = list(filter(looks_random, _TOKEN.findall(text)))
    if len(settings) + len(tokens) <= _SETTINGS_MAX:
        is_one_password = not settings and len(text.split()) == 1
        for value in text.split() if is_one_password else tokens:
            yield from secret(value, source)
        for name, value in settings:
            if len(value) >= _PRIVATE_CHARS_MIN and not is_ordinary(value):
                yield from secret(value, f"{name} in {source}", is_key=False)


def secret(value: str, source: str, *, is_key: bool = True) -> Iterator[Secret]:
    """Give a value, line by line, in each spelling that a program is likely to print."""
    if _NO_SECRET.fullmatch(value):
        return
    spellings = {value, unquote(value), quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}
    with suppress(ValueError):
        spellings.add(json.loads(f'"{value}"'))
    for line in {line.strip() for spelling in spellings for line in spelling.splitlines()}:
        if _NAMED_CHARS_MIN <= len(line) <= _VALUE_CHARS_MAX and not _NO_SECRET.fullmatch(line):
            yield Secret(line.encode(errors="replace"), source, is_key)
