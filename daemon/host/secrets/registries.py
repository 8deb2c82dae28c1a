"""What a sandbox gets of the person's package settings: where packages come from and how to get there, and no more."""

import configparser
import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomli_w
import yaml

from verdictd.daemon.host.secrets.values import without_users

_VARIABLE = re.compile(
    r"(PIP|UV)_(EXTRA_)?INDEX(_URL)?|UV_DEFAULT_INDEX|UV_NATIVE_TLS|UV_SYSTEM_CERTS|PIP_TRUSTED_HOST"
    r"|NPM_CONFIG_(REGISTRY|CAFILE)|COREPACK_NPM_REGISTRY|YARN_NPM_REGISTRY_SERVER|GO(PROXY|SUMDB|PRIVATE)|JAVA_HOME",
    re.IGNORECASE,
)
# It holds no secret, and `setup_env` can fill it.
_FROM_THE_ENVIRONMENT = re.compile(r"""["']?\$\{\w+\}["']?""")
_NPM = """
    registry @*:registry ca ca[[]] cafile strict-ssl proxy https-proxy noproxy no-proxy always-auth fetch-*
    legacy-peer-deps ignore-scripts before min-release-age minimum-release-age replace-registry-host disturl
    *[_-]mirror *[_-]site nodedir omit-lockfile-registry-resolved
"""
_YARN = """
    *npmRegistryServer *npmAlwaysAuth *httpProxy *httpsProxy *caFilePath *httpsCaFilePath enableStrictSsl enableScripts
    unsafeHttpWhitelist httpTimeout httpRetry npmMinimalAgeGate
"""
_PIP = "index-url extra-index-url find-links no-index trusted-host cert proxy timeout default-timeout retries"
_UV = """
    index-url extra-index-url find-links no-index index-strategy native-tls system-certs allow-insecure-host
    exclude-newer python-install-mirror index.name index.url index.default index.explicit index.format
"""
_CARGO = """
    source.*.registry source.*.replace-with source.*.git source.*.branch source.*.tag source.*.rev registries.*.index
    registries.*.protocol registry.default net.retry net.git-fetch-with-cli http.proxy http.cainfo http.check-revoke
    http.multiplexing http.timeout http.ssl-version
"""


def registry_variables() -> dict[str, str]:
    return {name: without_users(value) for name, value in _variables().items()}


def registry_texts() -> dict[str, str]:
    """The variables and the files as the person has them, each under a name that can be shown."""
    return _variables() | {f"~/{place}": text for place, text in _files().items()}


def registry_settings() -> dict[str, str]:
    """The files for a sandbox, by their place in its HOME. One that cannot be parsed is of no use to its tool."""
    settings = {}
    for place, text in _files().items():
        with suppress(ValueError, configparser.Error, yaml.YAMLError):
            settings[place] = without_users(_FILES[place](text))
    return settings


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _VARIABLE.fullmatch(name)}


def _files() -> dict[str, str]:
    home, texts = Path.home(), {}
    for place in _FILES:
        with suppress(OSError):
            texts[place] = (home / place).read_text("utf-8-sig", errors="replace")
    return texts


def _is_needed(key: str, value: object, globs: str) -> bool:
    return any(fnmatchcase(key, glob) for glob in globs.split()) or bool(_FROM_THE_ENVIRONMENT.fullmatch(str(value)))


def _npm(text: str) -> str:
    """Also yarn 1's file, which has a space in place of the equals sign."""
    settings = (re.fullmatch(r"""\s*"?([^\s"=#;]+)"?\s*[=\s]\s*(.*?)\s*""", line) for line in text.splitlines())
    return "".join(f"{each[0]}\n" for each in settings if each and _is_needed(each[1], each[2], _NPM))


def _pip(text: str) -> str:
    parser, lines = configparser.RawConfigParser(), []
    parser.read_string(text)
    for section in parser.sections():
        needed = (each for each in parser.items(section) if _is_needed(each[0].replace("_", "-"), "", _PIP))
        lines += [f"[{section}]", *(f"{key} = {' '.join(value.split())}" for key, value in needed)]
    return "".join(f"{line}\n" for line in lines)


def _kept(part: Any, globs: str, key: str = "") -> Any:
    """The needed values of nested tables, or None if there are none."""
    if isinstance(part, dict):
        inner = {name: _kept(value, globs, f"{key}.{name}".lstrip(".")) for name, value in part.items()}
        return {name: value for name, value in inner.items() if value is not None} or None
    if isinstance(part, list):
        return [item for each in part if (item := _kept(each, globs, key)) is not None] or None
    return part if _is_needed(key.removeprefix("pip."), part, globs) else None


_FILES: dict[str, Callable[[str], str]] = {
    **dict.fromkeys((".npmrc", ".yarnrc", ".config/pnpm/rc"), _npm),
    **dict.fromkeys((".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"), _pip),
    ".yarnrc.yml": lambda text: yaml.safe_dump(_kept(yaml.safe_load(text), _YARN) or {}),
    ".config/uv/uv.toml": lambda text: tomli_w.dumps(_kept(tomllib.loads(text), _UV) or {}),
    ".cargo/config.toml": lambda text: tomli_w.dumps(_kept(tomllib.loads(text), _CARGO) or {}),
    ".tool-versions": lambda text: re.sub(r"#.*", "", text),
}
