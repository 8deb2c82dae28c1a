"""Drafts each recurring task's next instance when it is due."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import structlog

from verdictd.actors.clock import Alarm
from verdictd.actors.supervisor import Supervisor
from verdictd.protocol.events import Record, RecurringTaskSet, RecurringTaskStopped
from verdictd.protocol.identity import Origin
from verdictd.protocol.ids import new_task_id
from verdictd.protocol.projects.registry import Recurring
from verdictd.protocol.tasks.recurring import due_at, instance
from verdictd.protocol.tasks.task import Task

_RETRY = timedelta(seconds=60)
log = structlog.get_logger()


class Scheduler:
    def __init__(self, supervisor: Supervisor, last_instance: Callable[[str], Task | None]) -> None:
        self._supervisor = supervisor
        self._ledger = supervisor.ledger
        self._last_instance = last_instance
        self._alarm = Alarm(self._ledger.clock)
        self._ledger.feed.listen(self._follow)

    async def run(self) -> None:
        while True:
            self._alarm.reset()
            times = [await self._attend(recurring_id) for recurring_id in list(self._ledger.registry.recurring)]
            await self._alarm.wait_until(min(filter(None, times), default=None))

    def _follow(self, records: Sequence[Record], tasks: Sequence[Task]) -> None:
        is_about_a_rule = isinstance(records[0].event, RecurringTaskSet | RecurringTaskStopped)
        if is_about_a_rule or any(task.links.recurring_id and task.is_closed for task in tasks):
            self._alarm.ring()

    async def _attend(self, recurring_id: str) -> datetime | None:
        """Draft an instance if one is due, and say when to look again."""
        now = self._ledger.clock.now()
        try:
            async with self._ledger.registry_turn() as registry:
                if (recurring := registry.recurring.get(recurring_id)) is None:
                    return None
                due = due_at(recurring, self._last_instance(recurring_id))
                if due is None or due > now:
                    return due
                origin = Origin(recurring.author, "timer")
                await self._supervisor.ask(self._free_id(recurring, now), instance(recurring.rule), origin)
                return None
        except Exception:
            log.exception("instance_not_drafted", recurring_id=recurring_id)
            return now + _RETRY

    def _free_id(self, recurring: Recurring, now: datetime) -> str:
        rule = recurring.rule
        first = new_task_id(rule.project, rule.slug, None, now.astimezone(ZoneInfo(rule.time_zone)).date())
        return self._ledger.free_successor_id(first) if self._ledger.store.task(first) else first
