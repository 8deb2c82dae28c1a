import re
from contextlib import closing

import pytest

from tests.daemon.board.every_column import daemon_with
from tests.support.board import Board
from verdictd.daemon.board import reading, wording
from verdictd.daemon.journal.format import connect_read_only

pytestmark = pytest.mark.slow


def steps_to_read(daemon, project):
    """SQLite's instructions for the inbox and every column. Unlike a time, this is the same on every run."""
    steps = []
    with closing(connect_read_only(daemon.home.journal)) as db:
        db.set_progress_handler(lambda: steps.append(1), 10)
        for column in ("inbox", *wording.COLUMNS):
            assert len(reading.listing(db, column, project, 12).tasks) == 12
    return len(steps)


def test_more_tasks_take_no_more_reading(monkeypatch):
    monkeypatch.setattr(reading, "COUNT_MAX", 20)
    with daemon_with(700) as small, daemon_with(7000) as large:
        for project in (None, "p1"):
            assert steps_to_read(large, project) < 1.1 * steps_to_read(small, project)


def test_an_imported_acceptance_is_never_shown_as_verified():
    with daemon_with(70) as daemon, daemon.person() as person:
        board = Board(person).enter()
        for column, life in {"verified": "verified", "shipped": "shipped", "closed": "imported"}.items():
            assert re.findall(r'data-key="p\d/(\w+)-', board.view(column=column)) == [life] * 10
        page = board.view(task="p0/imported-6")
        assert "Imported – not verified" in page
        assert not re.search(r'class="[^"]*verified', page)
