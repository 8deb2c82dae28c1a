"""The bounds on a search's work, met with small numbers."""

from contextlib import closing

import pytest

from tests.support.memory import START, USER
from verdictd.daemon.journal.format import connect_writer
from verdictd.daemon.journal.rows import insert_records
from verdictd.daemon.search import ranking
from verdictd.daemon.search.ranking import Scope, matches
from verdictd.daemon.search.tables import connect_index, index_batch
from verdictd.protocol.events import Record, TaskDrafted


def write_journal(path, texts):
    """`texts` by task id, oldest first."""
    records = []
    for seq, (task_id, text) in enumerate(texts.items(), 1):
        event = TaskDrafted(project=task_id.partition("/")[0], title="", task_text=text)
        about = {"at": START, "actor": USER.actor, "via": "cli", "project": event.project}
        records.append(Record(seq=seq, task_id=task_id, event=event, **about))
    with closing(connect_writer(path)) as db:
        insert_records(db, records)


def best(folder, journal, query, **scope):
    with closing(connect_index(folder / "search.db", folder / journal)) as db:
        index_batch(db, db.execute("SELECT max(seq) FROM events").fetchone()[0])
        return [match.owner for match in matches(db, "tasks", query.split(), Scope(**scope), 5)][:5]


@pytest.mark.parametrize("occurrences_max", [1000, 10])
def test_old_matches_are_not_lost_among_common_words(tmp_path, monkeypatch, occurrences_max):
    monkeypatch.setattr(ranking, "_CANDIDATES_MAX", 10)
    monkeypatch.setattr(ranking, "_OCCURRENCES_MAX", occurrences_max)
    old = {"big/rare": "zebra pad pad", "big/all": "red green blue", "small/red": "red pad"}
    noise = ["red green", "green blue", "red blue", "pad", "pad", "pad"] * 20
    write_journal(tmp_path / "j.db", old | {f"big/{number}": text for number, text in enumerate(noise)})
    found = best(tmp_path, "j.db", "red zebra")
    assert (found[0], len(found)) == ("big/rare", 5)
    assert best(tmp_path, "j.db", "red green blue")[0] == "big/all"
    assert best(tmp_path, "j.db", "red", project="small") == ["small/red"]
    assert best(tmp_path, "j.db", "red", own_project="small")[0] == "small/red"


def test_an_index_of_another_journal_starts_afresh(tmp_path):
    write_journal(tmp_path / "one.db", {"app/one": "red"})
    write_journal(tmp_path / "two.db", {"app/two": "blue", "app/three": "red"})
    for journal, owner in (("one.db", "app/one"), ("two.db", "app/three"), ("one.db", "app/one")):
        assert best(tmp_path, journal, "red") == [owner]
