"""Recurring tasks: when the next instance is due, and what it is."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from cronsim import CronSim, CronSimError

from verdictd.protocol.commands import Draft, DraftTask
from verdictd.protocol.events import RecurringTaskSet
from verdictd.protocol.projects.registry import Recurring
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.task import Task


def check_schedule(rule: RecurringTaskSet, now: datetime) -> None:
    try:
        first = _next_match(rule, now)
    except CronSimError as error:
        problem = f"`cron` is not valid: {error}. Give minute, hour, day, month and weekday, as in '0 9 * * MON'."
        raise Refused("invalid_argument", problem) from None
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise Refused("invalid_argument", "`time_zone` is unknown. Give an IANA name, such as Europe/Berlin.") from None
    if first is None:
        raise Refused("invalid_argument", "`cron` matches no date. Check its day, month and weekday.")


def due_at(recurring: Recurring, last: Task | None) -> datetime | None:
    """Give the first match since the last instance closed, however long ago: missed ones never add up.

    None while that instance is open or waits for the person, whose answer may continue it.
    """
    if last and (not last.is_closed or last.awaits_answer):
        return None
    return _next_match(recurring.rule, max(recurring.set_at, last.updated_at) if last else recurring.set_at)


def instance(rule: RecurringTaskSet) -> Draft:
    return Draft(msgspec.convert(rule, DraftTask, from_attributes=True), recurring_id=rule.recurring_id)


def _next_match(rule: RecurringTaskSet, after: datetime) -> datetime | None:
    matches = (match.astimezone(UTC) for match in CronSim(rule.cron, after.astimezone(ZoneInfo(rule.time_zone))))
    # In the hour that repeats when clocks go back, the first match can lie in the past.
    return next((match for match in matches if match > after), None)
