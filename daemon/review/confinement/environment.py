"""What an author's code gets of the person's settings: registries and certificates, and no credentials."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

_REGISTRY_VARIABLE = re.compile(
    r"(PIP|UV)_(EXTRA_)?INDEX(_URL)?|UV_DEFAULT_INDEX|UV_NATIVE_TLS|UV_SYSTEM_CERTS|PIP_TRUSTED_HOST"
    r"|NPM_CONFIG_(REGISTRY|CAFILE)|COREPACK_NPM_REGISTRY|YARN_NPM_REGISTRY_SERVER|GO(PROXY|SUMDB|PRIVATE)|JAVA_HOME",
    re.IGNORECASE,
)
_CERTIFICATE_VARIABLE = re.compile(r".*(_CERT(_FILE|_DIR)?|_CA_BUNDLE|_CA_CERTS|_CAINFO|_CAFILE)", re.IGNORECASE)
_SETTINGS_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".cargo/config.toml", ".tool-versions"),
    *(".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf", ".config/uv/uv.toml"),
)
# Credentials, and the person's own folders, which no run may share.
_PRIVATE_SETTING = re.compile(
    r"""(^|[\s:{,."'])(_auth\w*|npmAuth\w+|_?password|username|email|[\w-]*token|[\w-]*secret[\w-]*|key(file)?"""
    r"""|client-cert|cache(-dir|-folder)?|prefix|target-dir|build-dir|store-dir)["']?(\s*[=:]|\s+")""",
    re.IGNORECASE,
)
_FROM_THE_ENVIRONMENT = re.compile(r"""[^=]*[=:]\s*["']?\$\{\w+\}["']?\s*""")
_CERTIFICATE_SETTING = re.compile(r"""^\s*(?:cafile|cert|cainfo)\s*=\s*["']?(/[^"'\r\n]*)""", re.MULTILINE)
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_SECRET_CHARS_MIN = 4
_HIDDEN = b"[hidden]"


def registry_variables() -> dict[str, str]:
    return {
        name: _USER_IN_URL.sub("", value) for name, value in os.environ.items() if _REGISTRY_VARIABLE.fullmatch(name)
    }


def registry_settings() -> dict[str, str]:
    """The person's files that say where packages come from, by their place in HOME, and without credentials."""
    files = {name: Path.home() / name for name in _SETTINGS_FILES if os.path.isfile(Path.home() / name)}
    return {name: _without_credentials(path.read_text("utf-8-sig", errors="replace")) for name, path in files.items()}


def certificates(env: dict[str, str]) -> list[Path]:
    """Those that the registry settings and `env` name."""
    named = [value for name, value in env.items() if _CERTIFICATE_VARIABLE.fullmatch(name)]
    named += [path for text in registry_settings().values() for path in _CERTIFICATE_SETTING.findall(text)]
    return [path for path in map(Path, dict.fromkeys(named)) if path.is_absolute() and os.path.exists(path)]


def _without_credentials(settings: str) -> str:
    """A line like `_authToken=${NPM_TOKEN}` stays: it holds no secret, and `setup_env` can fill it."""
    lines = (line for line in settings.splitlines() if not line.lstrip().startswith(("#", ";")))
    kept = (line for line in lines if _FROM_THE_ENVIRONMENT.fullmatch(line) or not _PRIVATE_SETTING.search(line))
    return "".join(f"{_USER_IN_URL.sub('', line)}\n" for line in kept)


def shared_imports(trees: Sequence[Path], programs: Sequence[Path]) -> list[Path]:
    """The folders of the person's own trees from which a Python in reach has something installed, relative to the tree.

    That Python would import the person's files in place of the work's, so the checkout's must come first.
    """
    prefixes = [entry.parent for entry in (*map(Path, os.get_exec_path()), *programs)]
    prefixes += [version for prefix in prefixes for version in prefix.glob("versions/*")]
    prefixes += [tree / name for tree in trees for name in (".venv", "venv")]
    sites = [site for prefix in dict.fromkeys(prefixes) for site in prefix.glob("lib/python3*/*-packages")]
    found = (
        folder.relative_to(tree)
        for site in sites
        for folder in _installed_from(site)
        for tree in trees
        if folder.is_relative_to(tree)
    )
    return list(dict.fromkeys(found))


def _installed_from(site: Path) -> Iterator[Path]:
    for record in (*site.glob("*.pth"), *site.glob("*.dist-info/direct_url.json")):
        if not os.path.isfile(record):
            continue
        with suppress(OSError, ValueError, LookupError, TypeError):
            text = record.read_text(encoding="utf-8")
            if record.suffix == ".pth":
                yield from (Path(line) for line in text.splitlines() if line.startswith("/"))
            elif "dir_info" in (origin := json.loads(text)):
                folder = Path(unquote(urlsplit(origin["url"]).path))
                yield folder / "src" if (folder / "src").is_dir() else folder


class Secrets:
    """The values of `setup_env`. Setup can hand them on in a file, so they are hidden in the output of checks too."""

    def __init__(self, names: Iterable[str], also: Iterable[str] = ()) -> None:
        values = [*(os.environ.get(name, "") for name in names), *also]
        values += [user.rstrip("@").rpartition(":")[2] for value in values for user in _USER_IN_URL.findall(value)]
        lines = {os.fsencode(line) for value in values for line in value.splitlines() if len(line) >= _SECRET_CHARS_MIN}
        self.bytes_max = max(map(len, lines), default=0)
        self.pattern = re.compile(b"|".join(map(re.escape, sorted(lines, key=len, reverse=True))) or b"(?!)")

    def hide(self, data: bytes) -> bytes:
        return self.pattern.sub(_HIDDEN, data) if self.bytes_max else data


class HidingStream:
    """Passes a stream on without its secrets, holding back just enough to see one that spans two chunks."""

    def __init__(self, secrets: Secrets, sink: Callable[[bytes], object]) -> None:
        self._secrets, self._sink, self._held = secrets, sink, b""

    def write(self, chunk: bytes) -> None:
        data = self._held + chunk
        cut = max(0, len(data) - self._secrets.bytes_max)
        if self._secrets.bytes_max:
            cut = max([cut, *(each.end() for each in self._secrets.pattern.finditer(data) if each.start() < cut)])
        self._held = data[cut:]
        self._sink(self._secrets.hide(data[:cut]))

    def close(self) -> None:
        self._sink(self._secrets.hide(self._held))
