"""Recurring tasks."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from verdictd.actors.ledger import Outcome
from verdictd.daemon.journal.projections.recurring import last_instance
from verdictd.daemon.mcp.replies import PagedOfAnyProject, clip, page
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Checks, Priority, Request
from verdictd.protocol.events import RecurringTaskSet, RecurringTaskStopped
from verdictd.protocol.identity import require_person
from verdictd.protocol.ids import check_name
from verdictd.protocol.projects.registry import Recurring
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.drafting import check_criteria, require_artifact
from verdictd.protocol.tasks.recurring import check_schedule, due_at, instance

_RULE_BYTES_MAX = 20_000


class SetRecurringTask(Request, frozen=True, kw_only=True):
    project: str
    slug: Annotated[str, Meta(description="a-z, 0-9, hyphens; each instance is project/date-slug")]
    cron: Annotated[str, Meta(description="minute, hour, day, month and weekday, as in '0 9 * * MON'")]
    time_zone: Annotated[str, Meta(description="an IANA name, such as Europe/Berlin")] = "UTC"
    title: str
    task_text: str
    checks: Checks = ()
    ai_eligible: bool = False
    priority: Priority = 2
    expects_change: bool = True


class StopRecurringTask(Request, frozen=True):
    recurring_id: Annotated[str, Meta(description="project/slug")]


def _view(call: Call, recurring: Recurring) -> dict[str, Any]:
    rule = recurring.rule
    last = last_instance(call.journal.db, rule.recurring_id)
    return {
        "recurring_id": rule.recurring_id,
        **clip(asdict(rule), _RULE_BYTES_MAX, "list_events has the rule"),
        "set_by": recurring.author.name,
        "set_at": recurring.set_at,
        "last_task_id": last and last.id,
        "next_at": due_at(recurring, last),
    }


def _answer_with_rule(call: Call, outcome: Outcome) -> dict[str, Any]:
    record = outcome.records[0]
    if isinstance(record.event, RecurringTaskStopped):
        return {"recurring_id": record.event.recurring_id, "stopped": True}
    assert isinstance(record.event, RecurringTaskSet)
    return _view(call, Recurring(record.event, record.actor, record.at))


@writes(answer=_answer_with_rule, shown_to=PERSON_ONLY)
async def set_recurring_task(call: Call, request: SetRecurringTask) -> Outcome:
    """Have a task drafted on a schedule, never while the last one is open. The same project and slug again replaces
    the rule."""
    require_person(call.caller.actor, "set a recurring task")
    ledger, rule = call.ledger, RecurringTaskSet(**asdict(request))
    project = ledger.registry.project(rule.project).name
    check_name("slug", rule.slug)
    check_criteria(instance(rule).request)
    check_schedule(rule, ledger.clock.now())
    require_artifact(ledger.registry.policy(project).policy, project, call.journal.has_artifact)
    async with ledger.registry_turn():
        return await ledger.record(rule, call.origin, project=project)


@reads(shown_to=PERSON_ONLY, keeps_to_scope=True)
async def list_recurring_tasks(call: Call, request: PagedOfAnyProject) -> dict[str, Any]:
    """List the recurring tasks. `next_at` is null while the last instance is open or waits for you."""
    require_person(call.caller.actor, "list the recurring tasks")
    rows = (
        (recurring_id, _view(call, recurring))
        for recurring_id, recurring in sorted(call.registry.recurring.items())
        if recurring_id > (request.cursor or "") and request.project in (None, recurring.rule.project)
        if call.caller.reaches(recurring.rule.project)
    )
    return page(rows, request.size)


@writes(answer=_answer_with_rule, shown_to=PERSON_ONLY, keeps_to_scope=True)
async def stop_recurring_task(call: Call, request: StopRecurringTask) -> Outcome:
    """Draft no more instances. One that is open stays open."""
    require_person(call.caller.actor, "stop a recurring task")
    async with call.ledger.registry_turn() as registry:
        recurring = registry.recurring.get(request.recurring_id)
        if recurring is None or not call.caller.reaches(recurring.rule.project):
            raise Refused("not_found", "No recurring task has that id.", Step("see the ids", "list_recurring_tasks"))
        stopped = RecurringTaskStopped(request.recurring_id)
        return await call.ledger.record(stopped, call.origin, project=recurring.rule.project)
