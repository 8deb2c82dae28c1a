"""Reading an export into an empty home."""

from collections.abc import Callable
from typing import BinaryIO

import msgspec

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.journal.adrs import record_enactments
from verdictd.daemon.journal.format import FIRST_FORMAT_WITH_ENACTMENTS
from verdictd.daemon.transfer.checked import BAD_EVENT, appending
from verdictd.daemon.transfer.lines import from_line
from verdictd.daemon.transfer.work import missing_work

_LINE_BYTES_MAX = 64 * 1024 * 1024


def restore(home: Home, file: BinaryIO, advance: Callable[[int], None]) -> list[str]:
    """Import an export, and give the lines to tell the person. `advance` is given the bytes read."""
    with appending(home) as journal:
        if journal.seq:
            raise SetupError(
                f"{home.journal} already holds {journal.seq} events. Set VERDICTD_HOME to a new folder and import there"
            )
        for number, line in enumerate(iter(lambda: file.readline(_LINE_BYTES_MAX), b""), 1):
            try:
                if len(line) == _LINE_BYTES_MAX:
                    raise ValueError(f"it is over {_LINE_BYTES_MAX} bytes long, which no event is")
                if text := line.decode("utf-8-sig").strip():
                    record, version = from_line(text)
                    journal.add(record)
            except UnicodeDecodeError:
                raise SetupError(f"{file.name}, line {number}: this is not UTF-8. Save the file as UTF-8") from None
            except (*BAD_EVENT, msgspec.DecodeError) as error:
                raise SetupError(f"{file.name}, line {number}: {error}") from None
            advance(len(line))
        if not journal.seq:
            raise SetupError(f"{file.name} holds no events. Did the export fail? Make it again")
        journal.flush()
        if version < FIRST_FORMAT_WITH_ENACTMENTS:
            record_enactments(journal.db, 0)
        return [f"Restored {journal.seq} events into {home.journal}.", *missing_work(home, journal.db)]
