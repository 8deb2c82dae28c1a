"""The tasks projection against a plain filter, and its work counted in SQLite's own steps."""

import itertools
import random
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from verdictd.daemon.journal.projections import tasks
from verdictd.protocol.identity import PERSON, Actor
from verdictd.protocol.tasks.task import Criteria, InboxEntry, Offer, Review, Status, Task

START = datetime(2027, 1, 1, tzinfo=UTC)
AGENT = Actor("a", "agent", "a")
FILTERS = {
    "project": (lambda task: task.project, ["big", "small"]),
    "status": (lambda task: task.status, ["ACCEPTED", "REWORK"]),
    "accept_state": (lambda task: task.review.accept_state, ["accepted", "pending"]),
    "created_by_kind": (lambda task: task.created_by.kind, ["user", "reviewer"]),
    "ready": (lambda task: task.is_ready, [True, False]),
    "needs_user": (lambda task: bool(task.needs_user), [True, False]),
    "ai_eligible": (lambda task: task.offer.ai_eligible, [True]),
}


def combinations():
    for values in itertools.product(*([None, *values] for _, values in FILTERS.values())):
        yield {name: value for name, value in zip(FILTERS, values, strict=True) if value is not None}


def filled(size):
    """Drafts, each changed once. The oldest 300 vary, and all later ones are alike, which hides those from a scan."""
    db, draw = sqlite3.connect(":memory:"), random.Random(1).choice
    for statement in itertools.chain(*tasks.TABLES.values()):
        db.execute(statement)
    final = []
    for number in range(size):
        varies, at = number < 300, START + timedelta(seconds=number // 3)
        project = draw(["big", "small"]) if varies else "big"
        draft = Task(
            id=f"{project}/t{number}", project=project, slug="", status=Status.DRAFT, created_at=at, updated_at=at,
            created_by=draw([PERSON, AGENT]), criteria=Criteria("user", "user"),
        )  # fmt: skip
        task = replace(draft, status=Status.ACCEPTED, review=Review(accept_state="accepted"))
        if varies:
            inbox = draw([None, InboxEntry("failed", "", at)])
            task = replace(task, status=draw(list(Status)), inbox=inbox, offer=Offer(draw([True, False])))
            task = replace(task, review=Review(accept_state=draw([None, "accepted", "pending"])))
        tasks.project(db, [], [draft, task])
        final.append(task)
    return db, final


def steps(db, equal, cursor):
    counted = itertools.count()
    db.set_progress_handler(lambda: next(counted) < 0, 50)
    tasks.newest_first(db, equal, cursor, 21)
    return next(counted) * 50


def test_every_combination_of_filters_pages_and_counts_like_a_plain_filter():
    db, final = filled(330)
    for equal in combinations():
        wanted = [task.id for task in final[::-1] if all(FILTERS[name][0](task) == equal[name] for name in equal)]
        found, cursor = [], None
        while page := tasks.newest_first(db, equal, cursor, 40):
            found, cursor = found + [task.id for _, task in page], page[-1][0]
        assert (found, tasks.count(db, equal)) == (wanted, len(wanted)), equal


@pytest.mark.parametrize("size", [5000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_no_combination_of_filters_does_more_work_in_a_larger_journal(size):
    (small, _), (large, _) = filled(1000), filled(size)
    for equal, cursor in itertools.product(combinations(), [None, "2027-01-01T00:03:00.000000Z~540"]):
        assert steps(large, equal, cursor) <= steps(small, equal, cursor) * 1.2 + 200, (equal, cursor)
