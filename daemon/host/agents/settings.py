"""Reading the settings and the login files of the agent CLIs."""

import json
import re
import tomllib
from pathlib import Path

import pyjson5

from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.textfiles import read_text
from verdictd.daemon.host.usage.records import Json, table_at


def json_object(content: bytes) -> Json:
    """Parse a JSON object. Anything else gives an empty one."""
    try:
        return table_at(json.loads(content))
    except ValueError, RecursionError:
        return {}


def read_settings(path: Path) -> Json:
    """Read a CLI's TOML file, or its JSON file, which may have comments. A missing one is empty."""
    if not path.exists():
        return {}
    text = read_text(path)
    try:
        return tomllib.loads(text) if path.suffix == ".toml" else table_at(pyjson5.loads(text))
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None
    except pyjson5.Json5DecoderException as error:
        if isinstance(error, pyjson5.Json5EOF) and error.result is None:
            return {}  # It is empty, or all comments.
        # The error's own text quotes what was read so far, which can hold a key.
        line = text.count("\n", 0, int(near[1])) + 1 if (near := re.search(r"near (\d+)", error.message or "")) else 1
        raise SetupError(f"{path}: this is not JSON, from about line {line}") from None


def json_bytes(login: Json) -> bytes:
    return json.dumps(login).encode() if login else b""


def seconds_of(milliseconds: object) -> float | None:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) and milliseconds > 0 else None
