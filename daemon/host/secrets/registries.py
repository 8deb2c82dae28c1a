"""What a sandbox gets of the person's package settings: where packages come from and how to get there, and no more."""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path

import yaml

from verdictd.daemon.host.ecosystems import every, merged
from verdictd.daemon.host.secrets.values import without_users

_VARIABLE = re.compile("|".join(every("registry_variables")), re.IGNORECASE)
_FILES = merged("registry_files")


def registry_variables() -> dict[str, str]:
    return {name: without_users(value) for name, value in _variables().items()}


def registry_texts() -> dict[str, str]:
    """The variables and the files as the person has them, each under a name that can be shown."""
    return _variables() | {f"~/{place}": text for place, text in _files().items()}


def registry_settings() -> dict[str, str]:
    """Filter the files for a sandbox's HOME. One that cannot be parsed is of no use to its tool."""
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
