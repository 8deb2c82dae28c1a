"""The person's hand on autopilot."""

from typing import Any

from msgspec.structs import asdict

from verdictd.actors.dispatcher import Dispatcher
from verdictd.actors.ledger import Outcome
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, OfAnyProject, OfProject, leading
from verdictd.daemon.mcp.tool import PERSON_ONLY, UNLISTED, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import DispatchTask
from verdictd.protocol.events import DispatchPaused, DispatchResumed, Event
from verdictd.protocol.identity import require_person
from verdictd.protocol.runs import Pause


def _status(call: Call, dispatcher: Dispatcher, project: str) -> dict[str, Any]:
    policy = call.registry.policy(project).policy.dispatch
    pause = call.registry.pause(project, call.ledger.clock.now())
    return {
        "project": project,
        "executor": policy.executor,
        "branch": policy.branch,
        "paused": pause and pause.reason,
        "paused_until": pause and pause.until,
        "running": [
            {"task_id": run.task.id, "title": run.task.title[:80], "executor": run.holder.name, "since": run.started_at}
            for run in dispatcher.runs.values()
            if run.holder and run.task.project == project
        ],
        "spent_today": asdict(dispatcher.spent_today(project)),
        "per_day": asdict(policy.per_day),
    }


def _answer_with_status(call: Call, outcome: Outcome, dispatcher: Dispatcher) -> dict[str, Any]:
    return _status(call, dispatcher, outcome.records[0].project or "")


async def _record(call: Call, project: str, event: Event) -> Outcome:
    require_person(call.caller.actor, "pause or resume autopilot")
    async with call.ledger.registry_turn() as registry:
        return await call.ledger.record(event, call.origin, project=registry.project(project).name)


@writes(answer=_answer_with_status, shown_to=PERSON_ONLY)
async def pause_dispatch(call: Call, request: OfProject) -> Outcome:
    """Have autopilot start no more executors in a project. Those that are running finish, and their work lands."""
    return await _record(call, request.project, DispatchPaused(request.project, Pause("person")))


@writes(answer=_answer_with_status, shown_to=PERSON_ONLY)
async def resume_dispatch(call: Call, request: OfProject) -> Outcome:
    """End a pause of autopilot. If the day's budget was spent, it is granted again."""
    return await _record(call, request.project, DispatchResumed(request.project))


@writes(shown_to=PERSON_ONLY)
async def dispatch_task(call: Call, request: DispatchTask) -> Outcome:
    """Have an executor do one ready task now, even if autopilot is off or paused. Only its own budget applies."""
    return await call.ask(request.task_id, request)


@reads(shown_to=UNLISTED, keeps_to_scope=True)
async def dispatch_status(call: Call, request: OfAnyProject, dispatcher: Dispatcher) -> dict[str, Any]:
    """For each project where autopilot is on or an executor is running: what runs, and what today has cost."""
    busy = {run.task.project for run in dispatcher.runs.values()}
    names = (
        [call.registry.project(request.project).name]
        if request.project
        else sorted(call.scope(None) or call.registry.projects)
    )
    shown = (name for name in names if name in busy or call.registry.policy(name).policy.dispatch.executor)
    return {"items": leading((_status(call, dispatcher, name) for name in shown), BODY_BYTES_MAX), "next_cursor": None}
