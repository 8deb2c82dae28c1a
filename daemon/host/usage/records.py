"""The JSON objects in a file, read in bounded memory, and lenient access to their fields."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

FILE_BYTES_MAX = 256 * 1024 * 1024
_DOCUMENT_BYTES_MAX = 8 * 1024 * 1024

Json = dict[str, Any]


def records_in(file: BinaryIO) -> Iterator[Json]:
    """It may hold one object, an array, or an object a line among other lines."""
    file.seek(0)
    whole = file.read(_DOCUMENT_BYTES_MAX + 1)
    if len(whole) <= _DOCUMENT_BYTES_MAX and (found := _objects(whole)):
        yield from found
        return
    file.seek(0)
    # A longer line, such as one that holds an image, comes in pieces that are not JSON.
    while line := file.readline(_DOCUMENT_BYTES_MAX):
        yield from _objects(line)


def _objects(text: bytes) -> list[Json]:
    try:
        value = msgspec.json.decode(text.decode("utf-8-sig", errors="replace"))
    except msgspec.DecodeError, RecursionError:
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def at(value: object, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def table_at(value: object, *path: str) -> Json:
    found = at(value, *path)
    return found if isinstance(found, dict) else {}
