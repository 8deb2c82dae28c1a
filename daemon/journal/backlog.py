"""What autopilot asks of the journal."""

from datetime import datetime

from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.projections import dispatch
from verdictd.protocol.runs import Spend
from verdictd.protocol.tasks.task import Task


class JournalBacklog:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def offered(self, project: str, by_agents_too: bool, now: datetime, limit: int) -> list[Task]:
        needs = ["offered", "offered by an agent"] if by_agents_too else ["offered"]
        return dispatch.with_need(self._journal.db, needs, project, now, limit)

    def requested(self, now: datetime) -> list[Task]:
        return dispatch.with_need(self._journal.db, ["requested"], None, now)

    def held_by_executors(self) -> list[Task]:
        return dispatch.with_need(self._journal.db, ["running"], None)

    def owed_landings(self, project: str | None) -> list[Task]:
        return dispatch.with_need(self._journal.db, ["landing"], project)

    def on_their_way(self, project: str) -> list[Task]:
        return [
            task for task in dispatch.with_need(self._journal.db, ["reviewing", "landing"], project) if not task.inbox
        ]

    def next_due(self, now: datetime) -> datetime | None:
        return dispatch.next_due(self._journal.db, now)

    def spent(self, project: str, since: datetime) -> Spend:
        return dispatch.spent(self._journal.db, project, since)

    def text(self, task_id: str) -> str:
        return self._journal.task_text(task_id)
