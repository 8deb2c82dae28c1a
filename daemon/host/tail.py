"""Keeping the end of a stream in bounded memory."""


class Tail:
    """The last bytes of a stream."""

    def __init__(self, bytes_max: int) -> None:
        self._bytes_max = bytes_max
        self._kept = bytearray()
        self.is_cut = False

    def write(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > self._bytes_max:
            del self._kept[: -self._bytes_max]
            self.is_cut = True

    @property
    def data(self) -> bytes:
        return bytes(self._kept)

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")
