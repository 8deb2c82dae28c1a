"""Drafting, amending, linking and dropping tasks."""

from typing import Any

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.projections import links, tasks
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, leading
from verdictd.daemon.mcp.tool import PERSON_ONLY, writes
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.pinning import repin_on, resolve_revision
from verdictd.protocol import commands as cmd
from verdictd.protocol.identity import require_person
from verdictd.protocol.ids import new_task_id
from verdictd.protocol.tasks import drafting
from verdictd.protocol.tasks.drafting import require_artifact


@writes()
async def draft_task(call: Call, request: cmd.DraftTask) -> Outcome:
    """Write down a task before you edit; pass `slug` or `task_id`. The reviewer judges the work by `task_text` and
    `checks`, which you cannot change once it is taken. Next: delegate."""
    project = call.registry.project(request.project)
    task_id = new_task_id(project.name, request.slug, request.task_id, call.ledger.clock.now().astimezone().date())
    require_artifact(call.registry.policy(project.name).policy, project.name, call.journal.has_artifact)
    if request.base is not None:
        await resolve_revision(call.project_to_read(project.name), call.caller.cwd, request.base)
    namesakes = drafting.namesakes(request, task_id, tasks.stopped(call.journal.db, project.name))
    if namesakes:
        call.notices.append(f"This continues {namesakes[0]}, so no agent can take it until the person answers that.")
    outcome = await call.ask(task_id, cmd.Draft(request, namesakes))
    if outcome.task and outcome.task.criteria.version > 1:
        call.notices.append("This replaced your earlier draft whole: what you left out, such as `checks`, is gone.")
    return outcome


@writes(shown_to=PERSON_ONLY)
async def amend_task(call: Call, request: cmd.AmendTask, home: Home) -> Outcome:
    """Change an open task; what you leave out stays. New criteria raise `criteria_version`, and reported work is then
    reviewed again at no cost in returns. `ai_eligible` and `priority` are not criteria."""
    require_person(call.caller.actor, "amend a task")
    task = call.task(request.task_id)
    is_same_text = request.task_text is not None and request.task_text == call.journal.task_text(task.id)
    if request.base is None or task.is_closed:
        return await call.ask(task.id, cmd.Amend(request, is_same_text=is_same_text))
    project = call.project_to_read(task.project)
    base = await resolve_revision(project, task.work.workdir or call.caller.cwd, request.base)
    pin = task.work.pin and await repin_on(home, project, task, task.work.pin, base)
    return await call.ask(task.id, cmd.Amend(request, base, pin, is_same_text))


@writes()
async def drop_task(call: Call, request: cmd.DropTask) -> Outcome:
    """Close your own draft as not needed."""
    return await call.ask(request.task_id, request)


def _answer_with_links(call: Call, outcome: Outcome) -> dict[str, Any]:
    newest = leading(reversed(links.outgoing(call.journal.db, outcome.records[0].task_id)), BODY_BYTES_MAX)
    return {"items": newest[::-1], "next_cursor": None}


@writes(answer=_answer_with_links)
async def link_tasks(call: Call, request: cmd.LinkTasks) -> Outcome:
    """Link two tasks. A `blocks` B keeps B from being taken until A is ACCEPTED."""
    return await call.ask(request.from_task_id, request)
