"""The secrets that a project's runs can meet: the machine's, and those in the files of `copy`. These calls block."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from verdictd.daemon.host.ecosystems import FILE_RULES, every
from verdictd.daemon.host.files import stamp
from verdictd.daemon.host.secrets.hiding import Secret
from verdictd.daemon.host.secrets.registries import registry_texts
from verdictd.daemon.host.secrets.values import (
    is_secret_name,
    looks_random,
    passwords_in_urls,
    secret,
    secrets_of_file,
    settings_in,
)

FILE_BYTES_MAX = 1024 * 1024
_FILES_MAX, _SECRETS_MAX = 1000, 5000
_ADDRESS = re.compile(r"https?://(?:[^/\s]*@)?([^/\s\"']+)([^\s\"',;]*)")
_PART_CHARS_MIN = 7  # Longer than "simple".


def setup_secrets(setup_env: Sequence[str]) -> Iterator[Secret]:
    for name in setup_env:
        value = os.environ.get(name, "")
        yield from secret(value, name, is_key=is_secret_name(name) or looks_random(value) or len(value) >= 16)
        yield from (each for password in passwords_in_urls(value) for each in secret(password, name))


def machine_secrets(setup_env: Sequence[str]) -> Iterator[Secret]:
    yield from setup_secrets(setup_env)
    for name, value in os.environ.items():
        if name.lower().endswith("_proxy"):
            # A proxy's address need not have a scheme.
            passwords = passwords_in_urls(value if "://" in value else f"://{value}")
            yield from (each for password in passwords for each in secret(password, name))
    for source, text in registry_texts().items():
        named = (value for name, value in settings_in(text.replace("/:", "\n")) if is_secret_name(name))
        yield from (each for value in (*named, *passwords_in_urls(text)) for each in secret(value, source))
        yield from _parts_of_addresses(text, source)


def _parts_of_addresses(text: str, source: str) -> Iterator[Secret]:
    """Some registries take their token in the path, where setup needs it and nothing marks it as one."""
    for host, path in _ADDRESS.findall(text):
        for part in re.finditer(rf"[^/?&=#]{{{_PART_CHARS_MIN},}}", path):
            yield from secret(host + path[: part.end()], source, is_key=False)
            if not part[0].isalpha() or looks_random(part[0]):
                yield from secret(part[0], source, is_key=looks_random(part[0]))


def copied_files(copied: Mapping[Path, Path]) -> list[tuple[str, Path]]:
    """Give the place and the source of each file that `copy` brings, given its matches by their places."""
    named = sorted(copied.items(), key=lambda each: each[1].is_dir())
    files = ((str(place / file.relative_to(source)), file) for place, source in named for file in _files(source, place))
    return list(islice(files, _FILES_MAX))


def copied_secrets(files: Iterable[tuple[str, Path]]) -> Iterator[Secret]:
    return islice((each for place, file in files for each in _secrets_of(place, file, stamp(file))), _SECRETS_MAX)


@lru_cache(maxsize=4 * _FILES_MAX)
def _secrets_of(place: str, file: Path, _stamp: object) -> list[Secret]:
    """Each write of prose asks for these, so a file is read again only once it has changed."""
    found = secrets_of_file(small_text(file) or "", place, is_code=bool(FILE_RULES.code.fullmatch(place)))
    return list(islice(found, _SECRETS_MAX))


def small_text(file: Path) -> str | None:
    """Read a file's text. A link, a large file and a binary one give None."""
    with suppress(OSError):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= FILE_BYTES_MAX:
            content = file.read_bytes()
            return None if b"\0" in content else content.decode("utf-8-sig", errors="replace")
    return None


def _files(source: Path, place: Path) -> Iterator[Path]:
    yield source
    if not source.is_symlink() and place.name not in every("installed"):
        for folder, folders, names in os.walk(source):
            folders[:] = sorted(set(folders).difference(every("installed")))
            yield from (Path(folder, name) for name in sorted(names))
