"""Counts and statistics, read from running totals."""

from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from verdictd.daemon.journal.projections import outcomes, tasks, usage
from verdictd.daemon.journal.rows import Projects
from verdictd.daemon.mcp.replies import OfAnyProject, leading
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.protocol.tasks.task import Status

_EXECUTORS_BYTES_MAX = 10_000
_DAYS_CHARTED_MAX = 90


class TaskStats(OfAnyProject, frozen=True):
    days: Annotated[int, Meta(ge=1, le=36_500)] = 30


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def count_tasks(call: Call, request: OfAnyProject) -> dict[str, Any]:
    """How many tasks there are. Of the ACCEPTED ones, `unreviewed` were done by the person or imported."""
    scope = {"project": _projects(call, request)}

    def count(**facets: object) -> int:
        return tasks.count(call.journal.db, scope | facets)

    return {
        "by_status": {status.value: count(status=status) for status in Status},
        "verified": count(status=Status.ACCEPTED, accept_state="accepted"),
        "unreviewed": count(status=Status.ACCEPTED, accept_state=None),
        "ready": count(ready=True),
        "needs_user": count(needs_user=True),
    }


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def task_stats(call: Call, request: TaskStats) -> dict[str, Any]:
    """The tasks that closed in the last `days` days (UTC), in all, by executor and by day."""
    project, since = _period(call, request)

    totals = partial(outcomes.totals, call.journal.scan, project, since)
    executors = sorted(await totals("executor"), key=lambda row: -row["accepted"] - row["failed"])
    days = (await totals("day"))[-_DAYS_CHARTED_MAX:]
    return {
        "since": since.isoformat(),
        "total": _with_rates((await totals())[0]),
        "executors": leading(map(_with_rates, executors), _EXECUTORS_BYTES_MAX),
        "days": [{name: day[name] for name in ("day", "accepted", "failed", "returns")} for day in days],
    }


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def usage_stats(call: Call, request: TaskStats) -> dict[str, Any]:
    """The tokens and cost logged in the last `days` days (UTC), or null. It reads each record of those days."""
    project, since = _period(call, request)
    start = datetime.combine(since, time(), UTC)
    return {"usage": await usage.totals(call.journal.scan, project, start)}


def _projects(call: Call, request: OfAnyProject) -> Projects:
    return call.scope(request.project and call.registry.project(request.project).name)


def _period(call: Call, request: TaskStats) -> tuple[Projects, date]:
    return _projects(call, request), call.ledger.clock.now().date() - timedelta(days=request.days - 1)


def _with_rates(sums: dict[str, Any]) -> dict[str, Any]:
    judged, verdicts, verdict_ms = sums["accepted"] + sums["failed"], sums.pop("verdicts"), sums.pop("verdict_ms")
    return sums | {
        "first_pass_rate": round(sums["first_pass"] / judged, 4) if judged else None,
        "mean_verdict_s": round(verdict_ms / verdicts / 1000, 3) if verdicts else None,
    }
