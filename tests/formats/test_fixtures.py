"""Every version opens the sample journal of every format, whole."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.formats.make_fixture import CURRENT, STORED_TYPES
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.format import FORMAT_VERSION
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.journal.rows import select_records, to_json
from verdictd.daemon.transfer.verify import verify


def stored(fixture, query):
    with closing(sqlite3.connect(f"{fixture.as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(query).fetchall()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_with_every_event_field_and_status(tmp_path, version):
    fixture, home = CURRENT.with_name(f"format-{version}.db"), Home(tmp_path)
    shutil.copyfile(fixture, home.journal)
    with open_journal(home.journal) as journal:
        read = [
            (record.seq, record.task_id, record.type, json.loads(to_json(record.event)))
            for record in select_records(journal.db, "ORDER BY seq")
        ]
        rows = stored(fixture, "SELECT seq, task_id, type, payload FROM events ORDER BY seq")
        assert read == [(*row, json.loads(payload)) for *row, payload in rows]
        statuses = dict(stored(fixture, "SELECT id, status FROM tasks"))
        assert {task_id: journal.task(task_id).status for task_id in statuses} == statuses
    assert "replay equals the projections" in verify(home)[0]


def test_the_current_one_has_every_type_of_event():
    missing = {kind.__name__ for kind in STORED_TYPES} - {
        name for (name,) in stored(CURRENT, "SELECT type FROM events")
    }
    assert not missing, (
        "Run `python -m tests.formats.make_fixture`, after adding a migration if this format is released."
    )
