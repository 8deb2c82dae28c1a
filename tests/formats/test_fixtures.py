"""Every version opens the sample journal of every format, whole."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.formats.make_fixture import CURRENT, STORED_TYPES
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.format import FORMAT_VERSION
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.journal.rows import EVENT_COLUMNS, select_records, to_json
from verdictd.daemon.transfer.lines import to_line
from verdictd.daemon.transfer.restore import restore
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


WITH_ADRS = CURRENT.with_name("format-1-adrs.db")
"""0.1.0 wrote it from a random history. Its `adrs` table is what that version made of the events."""
ADR_STATES = "SELECT id, status, iif(status = 'in_force', in_force_seq, NULL) FROM adrs ORDER BY id"


def upgraded(home):
    shutil.copyfile(WITH_ADRS, home.journal)


def imported(home):
    rows = stored(WITH_ADRS, f"SELECT {EVENT_COLUMNS} FROM events ORDER BY seq")
    export = b"".join(to_line(row).replace(b'"format":%d' % FORMAT_VERSION, b'"format":1') for row in rows)
    restore(home, io.BytesIO(export), lambda _: None)


@pytest.mark.parametrize("bring", [upgraded, imported])
def test_the_same_adrs_are_in_force_and_a_later_rule_cannot_change_that(tmp_path, monkeypatch, bring):
    bring(home := Home(tmp_path))
    before = stored(WITH_ADRS, ADR_STATES)
    assert {status for _, status, _ in before} == {"proposed", "in_force", "replaced"}
    with open_journal(home.journal) as journal:
        assert journal.db.execute(ADR_STATES).fetchall() == before
    monkeypatch.setattr(adrs, "enactments", lambda *_: [])
    with closing(sqlite3.connect(home.journal)) as db:
        db.executescript("DELETE FROM meta")
    with open_journal(home.journal) as journal:
        assert journal.db.execute(ADR_STATES).fetchall() == before
    assert "replay equals the projections" in verify(home)[0]
