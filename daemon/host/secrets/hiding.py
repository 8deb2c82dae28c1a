"""Replacing known secrets in text, streams and results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq

import msgspec

from verdictd.daemon.host.plaintext import map_texts
from verdictd.daemon.host.tail import Tail

HIDDEN = b"[hidden]"
_PIECE_BYTES_MIN = 6
_ELLIPSES = (b"...", "…".encode())
_LINE_BYTES_MAX = 1 << 16
_FIXED_CHOICES = ("verdict", "source", "kind", "question")


@dataclass(frozen=True)
class Secret:
    value: bytes = field(repr=False)
    source: str
    """Where it is from, in words that can be shown."""
    is_key: bool = True
    """False for a setting that is merely private, such as a host's name. Honest work may well hold the same text."""


class Secrets:
    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._by_value: dict[bytes, Secret] = {}
        self.add(secrets)

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._by_value.values())

    def __bool__(self) -> bool:
        return bool(self._by_value)

    def add(self, secrets: Iterable[Secret]) -> None:
        """A new table takes the old one's place, since another thread may be reading that."""
        by_value: dict[bytes, Secret] = {}
        for secret in sorted([*self, *secrets], key=lambda secret: not secret.is_key):
            by_value.setdefault(secret.value, secret)
        self._by_value = by_value

    @property
    def keys(self) -> Secrets:
        return Secrets(secret for secret in self if secret.is_key)

    def hide(self, data: bytes) -> bytes:
        parts, position = [], 0
        for start, end in self.places_in(data):
            parts += [data[position:start], HIDDEN]
            position = end
        return b"".join([*parts, data[position:]])

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode(errors="replace")).decode(errors="replace") if self else text

    def hide_in[T](self, result: T) -> T:
        hidden = map_texts(msgspec.to_builtins(result), self.hide_text, _FIXED_CHOICES)
        return msgspec.convert(hidden, type(result)) if self else result

    def places_in(self, data: bytes) -> list[tuple[int, int]]:
        """List where the secrets lie, in order. Places that overlap are joined."""
        places: list[tuple[int, int]] = []
        for start, end in sorted(place for secret in self for place in _places(data, secret)):
            if places and start < places[-1][1]:
                start, end = places[-1][0], max(places.pop()[1], end)
            places.append((start, end))
        return places


def _places(data: bytes, secret: Secret) -> Iterator[tuple[int, int]]:
    value, size = secret.value, len(secret.value)
    yield from ((start, start + size) for start in _starts(data, value))
    # A test runner shortens a long value to its two ends, which can still be most of it.
    if secret.is_key and size > 2 * _PIECE_BYTES_MIN:
        for start in _starts(data, value[:_PIECE_BYTES_MIN]):
            end = start + _shared(value, data[start : start + size])
            if data.startswith(_ELLIPSES, end):
                yield start, end
        for end in (start + _PIECE_BYTES_MIN for start in _starts(data, value[-_PIECE_BYTES_MIN:])):
            start = end - _shared(value[::-1], data[max(end - size, 0) : end][::-1])
            if data.endswith(_ELLIPSES, 0, start):
                yield start, end


def _shared(one: bytes, other: bytes) -> int:
    return len(list(takewhile(bool, map(eq, one, other, strict=False))))


def _starts(data: bytes, part: bytes) -> Iterator[int]:
    start = -1
    while (start := data.find(part, start + 1)) >= 0:
        yield start


class HidingStream:
    """Passes a stream on without its secrets. None spans two lines, so only an unfinished line is held back."""

    def __init__(self, secrets: Secrets, sink: Callable[[bytes], object]) -> None:
        self._secrets, self._sink, self._held = secrets, sink, b""

    def write(self, chunk: bytes) -> None:
        data = self._held + chunk
        cut = data.rfind(b"\n") + 1 if self._secrets else len(data)
        if len(data) - cut > _LINE_BYTES_MAX:
            cut = len(data) - _LINE_BYTES_MAX // 2
            cut = max([cut, *(end for start, end in self._secrets.places_in(data) if start < cut)])
        self._held = data[cut:]
        if cut:
            self._sink(self._secrets.hide(data[:cut]))

    def close(self) -> None:
        held, self._held = self._held, b""
        self._sink(self._secrets.hide(held))


class HidingEnds:
    """Passes on `size` bytes of a stream's beginning and of its end. Searching the rest would only take time."""

    def __init__(self, secrets: Secrets, sink: Callable[[bytes], object], size: int) -> None:
        self._secrets, self._sink, self._stream = secrets, sink, HidingStream(secrets, sink)
        self._left, self._end = size + _LINE_BYTES_MAX, Tail(size + _LINE_BYTES_MAX)

    def write(self, chunk: bytes) -> None:
        if self._left > 0:
            self._left -= len(chunk)
            self._stream.write(chunk)
        else:
            self._end.write(chunk)

    def close(self) -> None:
        if self._end.is_cut:
            # What lies on either side of the cut is dropped, since it can be a part of a secret.
            self._sink(self._secrets.hide(self._end.data)[_LINE_BYTES_MAX:])
        else:
            self._stream.write(self._end.data)
            self._stream.close()
