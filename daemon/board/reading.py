"""What the pages show. Every read is indexed and bounded, so none slows down as the journal grows."""

import sqlite3
from collections import Counter
from datetime import date, timedelta

import msgspec
from msgspec import Struct

from verdictd.daemon.journal.events import newest_first
from verdictd.daemon.journal.projections import outcomes, releases, tasks
from verdictd.daemon.journal.rows import Scan
from verdictd.daemon.mcp.replies import Paged
from verdictd.protocol.events import DONE_BY_USER, VerdictRecorded
from verdictd.protocol.review.results import Opinion
from verdictd.protocol.review.verdict import Verdict
from verdictd.protocol.tasks.task import Task, is_verified

COUNT_MAX = 999
TIMELINE_EVENTS_MAX = 200
CHART_DAYS = 14


class Listing(Struct, frozen=True):
    tasks: list[Task]
    count: int
    """Counting may stop just past `COUNT_MAX`."""
    next_cursor: str | None


class RoundOpinion(Struct, frozen=True):
    """One reviewer's word in one round."""

    round: int
    opinion: Opinion
    ruling: str
    stands: bool
    """False for an `accept` that did not make the task verified."""


def listing(db: sqlite3.Connection, column: str, project: str | None, size: int, cursor: str | None = None) -> Listing:
    if column in ("verified", "shipped"):
        shipped, skipped = column == "shipped", Paged(cursor=cursor).numeric_cursor or 0
        found = releases.verified_tasks(db, project, shipped=shipped, limit=size + 1, offset=skipped)
        rows = [(str(place), task) for place, task in enumerate(found, skipped + 1)]
        count = releases.count_verified(db, project, shipped=shipped, up_to=COUNT_MAX + 1)
    else:
        equal: dict[str, object] = {"needs_user": True} if column == "inbox" else {"lane": column}
        equal |= {"project": project} if project else {}
        rows, count = tasks.newest_first(db, equal, cursor, size + 1), tasks.count(db, equal)
    return Listing([task for _, task in rows[:size]], count, rows[size - 1][0] if len(rows) > size else None)


async def daily_outcomes(scan: Scan, project: str | None, today: date) -> dict[date, dict[str, int]]:
    days = [today - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    sums = {row["day"]: row for row in await outcomes.totals(scan, project, days[0], "day")}
    return {day: _endings(Counter(sums.get(day.isoformat()))) for day in days}


def _endings(sums: Counter[str]) -> dict[str, int]:
    mended = sums["accepted"] - sums["first_pass"]
    return {"verified": sums["first_pass"], "mended": mended, "reported": sums["unreviewed"], "failed": sums["failed"]}


def verdicts(db: sqlite3.Connection, task: Task, rounds_max: int) -> list[RoundOpinion]:
    events = [each.event for each in newest_first(db, {"task_id": task.id, "type": "VerdictRecorded"}, rounds_max)]
    said: list[RoundOpinion] = []
    for event in reversed(events):
        assert isinstance(event, VerdictRecorded)
        is_last = event is events[0]
        if is_last and task.closing.outcome == DONE_BY_USER:
            continue  # Closing one's own work is recorded as a verdict, but nobody reviewed anything.
        whole = msgspec.convert(event, Verdict, from_attributes=True)
        for opinion in event.opinions or [Opinion(reviewer=event.reviewer, verdict=whole)]:
            ruling = opinion.verdict.verdict if opinion.verdict else "no verdict"
            said.append(
                RoundOpinion(event.round, opinion, ruling, ruling != "accept" or (is_last and is_verified(task)))
            )
    return said
