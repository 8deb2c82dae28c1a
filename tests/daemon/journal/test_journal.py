import sqlite3
from contextlib import closing

import pytest
import trio
from msgspec.structs import replace

from tests.support.given import ID, Given
from tests.support.memory import START, USER, MemoryStore, draft_command, take_command
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.journal import commit
from verdictd.daemon.journal.format import FORMAT_VERSION, MIGRATIONS, connect_writer
from verdictd.daemon.journal.journal import open_journal
from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.tasks.task import Status


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def story():
    given = Given.in_status(Status.FAILED)
    given.do(draft_command(), USER, "app/b")
    given.do(take_command(), task_id="app/b")
    given.do(cmd.LinkTasks(ID, "app/b", "blocks"))
    given.do(cmd.Resolve(cmd.ResolveTask(ID, "recheck"), "app/a-2", "Text", "Done."), USER)
    given.records[-1].key = "key"
    return given


def registration(name):
    event = ev.ProjectRegistered(name=name, root_path="/work")
    return ev.Record(task_id="_general", event=event, at=START, actor=USER.actor, via="cli")


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        tables = ("events", "tasks", "links", "artifacts", "registry_events")
        return {table: db.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


@pytest.mark.parametrize("kind", ["sqlite", "memory"])
async def test_the_contract_of_a_store(path, kind):
    given = story()
    with open_journal(path) as journal:
        store = journal if kind == "sqlite" else MemoryStore()
        await store.append([*given.records, registered := registration("app")], list(given.tasks.values()))
        assert store.task(ID) == given.task
        assert store.task("app/none") is None
        assert store.history(ID) == [record for record in given.records if record.task_id == ID]
        assert store.records_with_key("key") == given.records[-1:]
        assert store.registry_records() == [registered]
        assert sorted(store.active_task_ids()) == ["app/a-2", "app/b"]
        assert store.blocks_transitively("app/a-2", "app/b")
        assert not store.blocks_transitively(ID, "app/b")


async def test_projections_are_rebuilt_from_the_events(path):
    given = story()
    with open_journal(path) as journal:
        await journal.append([*given.records, registration("app")], list(given.tasks.values()))
    before = dump(path)
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DELETE FROM meta; DELETE FROM tasks; DROP TABLE links; DELETE FROM artifacts")
    with open_journal(path):
        assert dump(path) == before
    assert all(before.values())


async def test_waiting_appends_share_a_commit_and_a_bad_one_fails_alone(path, monkeypatch):
    batches, failed, write = [], [], commit._write
    monkeypatch.setattr(commit, "_write", lambda db, batch: (batches.append(len(batch)), write(db, batch)))

    async def append(record):
        try:
            await journal.append([record], [])
        except TypeError:
            failed.append(record)

    with open_journal(path) as journal:
        for records in (
            [registration(str(number)) for number in range(50)],
            [*map(registration, ["a", object(), "b"])],
        ):
            async with trio.open_nursery() as nursery:
                for record in records:
                    nursery.start_soon(append, record)
        assert batches[:2] == [1, 49]
        assert (len(journal.registry_records()), len(failed)) == (52, 1)


async def test_a_task_is_read_as_the_file_has_it_after_a_commit_that_failed(path):
    given = Given.in_status(Status.DRAFT)
    with open_journal(path) as journal:
        await journal.append(given.records, [given.task])
        with pytest.raises(TypeError):
            await journal.append([registration(object())], [replace(given.task, title="Never stored")])
        assert journal.task(ID) == given.task


async def test_the_last_look_waits_for_the_commits_under_way(path):
    with open_journal(path) as journal:
        async with trio.open_nursery() as nursery:
            for name in "abc":
                nursery.start_soon(journal.append, [registration(name)], [])
            await trio.lowlevel.checkpoint()
            await trio.lowlevel.checkpoint()
            with trio.move_on_after(0):
                await journal.watch()
            assert (journal.guard.seq, journal.guard.stopped_for) == (3, None)


async def test_a_cancelled_append_is_whole_and_the_next_one_works(path):
    with open_journal(path) as journal:
        with trio.CancelScope() as scope:
            scope.cancel()
            await journal.append([registration("a"), registration("b")], [])
        await journal.append([registration("c")], [])
        assert [record.seq for record in journal.registry_records()] == [1, 2, 3]


@pytest.mark.parametrize("statement", ["UPDATE events SET via = 'x'", "DELETE FROM events"])
async def test_history_is_only_appended_to(path, statement):
    with open_journal(path) as journal:
        await journal.append([registration("a")], [])
    with closing(sqlite3.connect(path)) as db, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        db.execute(statement)


def version_of(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_migration_backs_up_first_and_the_older_program_then_refuses(path):
    connect_writer(path).close()
    connect_writer(path, [*MIGRATIONS, lambda db: db.execute("CREATE TABLE later (x)")]).close()
    [backup] = path.parent.glob("*.bak")
    assert (version_of(backup), version_of(path)) == (FORMAT_VERSION, FORMAT_VERSION + 1)
    before = path.read_bytes()
    with pytest.raises(SetupError, match="Upgrade verdictd"):
        connect_writer(path)
    assert path.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(path):
    connect_writer(path).close()
    with pytest.raises(SetupError):
        connect_writer(path, [*MIGRATIONS, lambda db: db.execute("DROP TABLE meta"), lambda db: db.execute("oops")])
    with closing(connect_writer(path)) as db:
        assert db.execute("SELECT count(*) FROM meta").fetchone() == (1,)


def test_another_programs_file_is_left_alone(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE events (x)")
    with pytest.raises(SetupError, match="not a verdictd journal"):
        connect_writer(path)
