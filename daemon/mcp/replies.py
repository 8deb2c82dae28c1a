"""Keeping a reply small enough for every client to show whole."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from verdictd.protocol.commands import Request
from verdictd.protocol.limits import PAGE_ITEMS_MAX, REPLY_BYTES_MAX, ROW_ID_MAX
from verdictd.protocol.refusals import Refused

BODY_BYTES_MAX = REPLY_BYTES_MAX - 2000  # The rest is for the JSON-RPC envelope and notices.
Offset = Annotated[int, Meta(ge=0, le=2**31, description="character at which long texts start")]
RowId = Annotated[int, Meta(ge=0, le=ROW_ID_MAX)]


class OfProject(Request, frozen=True):
    project: str


class OfAnyProject(Request, frozen=True):
    project: str | None = None


class Paged(Request, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1)] = 20
    cursor: str | None = None

    @property
    def size(self) -> int:
        if self.limit > PAGE_ITEMS_MAX:
            raise Refused("too_large", f"A page holds at most {PAGE_ITEMS_MAX} items. Go on with `cursor`.")
        return self.limit

    @property
    def numeric_cursor(self) -> int | None:
        if self.cursor and not (self.cursor.isascii() and self.cursor.isdigit() and len(self.cursor) < 19):
            raise Refused("invalid_argument", "`cursor` must be the `next_cursor` of an earlier page.")
        return int(self.cursor) if self.cursor else None

    def filters(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


class PagedOfAnyProject(Paged, frozen=True, kw_only=True):
    project: str | None = None


def wire_size(value: Any) -> int:
    """A result travels as JSON inside a JSON string, so it is escaped twice."""
    return len(msgspec.json.encode(msgspec.json.encode(value).decode()))


def page(rows: Iterable[tuple[object, Any]], size: int) -> dict[str, Any]:
    """`rows` are (cursor, item), one more than `size` if there are more. Large items make a shorter page."""
    items: list[Any] = []
    room, cursor = BODY_BYTES_MAX, None
    for position, item in rows:
        room -= wire_size(item)
        if items and (len(items) == size or room < 0):
            return {"items": items, "next_cursor": str(cursor)}
        items.append(item)
        cursor = position
    return {"items": items, "next_cursor": None}


def leading(items: Iterable[Any], bytes_max: int) -> list[Any]:
    kept = []
    for item in items:
        bytes_max -= wire_size(item)
        if bytes_max < 0:
            break
        kept.append(item)
    return kept


def excerpts(texts: dict[str, str], offset: int, bytes_max: int) -> dict[str, Any]:
    """Give the same stretch of each text, and where the next one starts if any was cut."""
    chars = bytes_max
    while (
        wire_size(parts := {name: text[offset : offset + chars] for name, text in texts.items()}) > bytes_max
        and chars > 1
    ):
        chars = chars * 4 // 5
    end = offset + chars
    if all(len(text) <= end for text in texts.values()):
        return parts
    return parts | {"next_offset": end, "truncated": f"The text goes on: call again with offset={end}."}


def clip(value: Any, bytes_max: int, how_to_read_on: str, offset: int = 0) -> Any:
    """Cut the long texts and lists inside `value` until it fits. What is cut ends by saying how to read on."""

    def cut(part: Any, chars: int) -> Any:
        if isinstance(part, str) and len(part) > chars:
            end = offset + chars
            return part[offset:end] + (f"… [cut: {how_to_read_on}, offset={end}]" if len(part) > end else "")
        if isinstance(part, dict):
            return {name: cut(item, chars) for name, item in part.items()}
        if isinstance(part, list | tuple):
            shown = max(chars // 20, 1)
            start = offset if len(part) > shown else 0
            rest = len(part) - start - shown
            more = [f"… {rest} more [cut: {how_to_read_on}, offset={start + shown}]"] if rest > 0 else []
            return [cut(item, chars) for item in part[start : start + shown]] + more
        return part

    whole = clipped = msgspec.to_builtins(value)
    chars = bytes_max
    while wire_size(clipped) > bytes_max and chars > 20:
        chars = chars * 2 // 3
        clipped = cut(whole, chars)
    return clipped
