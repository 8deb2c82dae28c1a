"""Files that people type."""

import json
import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from verdictd.daemon.host.home import SetupError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None


def read_document(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except ValueError as error:
        raise SetupError(f"{path}: {error}.{_odd_character(text, str(error))}") from None


def _odd_character(text: str, error: str) -> str:
    """A pasted no-break space or curly quote looks right, so the place alone does not tell what is wrong."""
    place = re.search(r"line (\d+),? column (\d+)", error)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return "" if found.isascii() else f" The character there is {unicodedata.name(found, ascii(found))}."


def replace_text(path: Path, text: str) -> None:
    """Write all of the text or none, even in a crash. A link stays a link, and a file keeps its mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
