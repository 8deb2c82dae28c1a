"""Writing the journal out."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import BinaryIO

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.journal.format import reading
from verdictd.daemon.journal.rows import EVENT_COLUMNS, last_seq
from verdictd.daemon.transfer.lines import to_line

_PAGE_BYTES_MAX = 1024 * 1024


def export(home: Home, out: BinaryIO, since: int, wait_for_more: Callable[[int], None] | None) -> None:
    with reading(home.journal) as db:
        if since > (end := last_seq(db)):
            raise SetupError(f"The journal ends at event {end}, before {since}. Is this the same journal?")
        while True:
            # It stops at a commit's end, however fast the daemon writes.
            end = last_seq(db)
            for page in _pages(db, since, end):
                out.write(page)
            out.flush()
            if not wait_for_more:
                return
            since = end
            wait_for_more(since)


def _pages(db: sqlite3.Connection, since: int, end: int) -> Iterator[bytes]:
    """No read is open while a page is written, since a stalled pipe would then make SQLite's log grow."""
    query = f"SELECT {EVENT_COLUMNS} FROM events WHERE seq > ? AND seq <= ? ORDER BY seq"
    while since < end:
        page = bytearray()
        with closing(db.execute(query, [since, end])) as rows:
            for row in rows:
                since = row[0]
                page += to_line(row)
                if len(page) > _PAGE_BYTES_MAX:
                    break
        yield bytes(page)
