"""Projects, and their entries in the inbox."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from verdictd.actors.ledger import Outcome
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, OfAnyProject, Paged, leading, page
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import in_main_work_tree
from verdictd.protocol.commands import Request
from verdictd.protocol.events import ProjectRegistered
from verdictd.protocol.projects.alerts import alerts, unconfirmed
from verdictd.protocol.projects.registry import Project, Registry, overlap
from verdictd.protocol.refusals import Refused


class RegisterProject(Request, frozen=True):
    name: Annotated[str, Meta(description="a-z, 0-9, hyphens")]
    root_path: str
    cloud_workspace_id: str | None = None
    force: bool = False


class ResolveProject(Request, frozen=True):
    path: str | None = None
    name: str | None = None


def _answer_with_project(call: Call, outcome: Outcome) -> Project:
    event = outcome.records[0].event
    assert isinstance(event, ProjectRegistered)
    project = call.registry.project(event.name)
    if not project.is_confirmed:
        call.notices.append(unconfirmed(project))
    return project


@writes(answer=_answer_with_project)
async def register_project(call: Call, request: RegisterProject) -> Outcome:
    """Register a project by its root folder. Try resolve_project first."""
    root = _absolute(call, request.root_path)
    if root is None:
        raise Refused("invalid_argument", "`root_path` must be an absolute path.")
    if not os.path.isdir(root):
        call.notices.append(f"There is no folder at {root}, so reports in this project cannot be checked yet.")
    wanted = ProjectRegistered(
        name=request.name,
        root_path=root,
        cloud_workspace_id=request.cloud_workspace_id,
        is_from_there=call.caller.works_in(root),
    )
    async with call.ledger.registry_turn() as registry:
        event = registry.register(wanted, call.caller.actor, force=request.force)
        is_settled = request.force or request.name in registry.projects
        if not is_settled and (twins := _in_other_work_trees(registry, root)):
            # A second project there would have none of the first one's checks.
            raise Refused("invalid_argument", f"That is a work tree of the project {twins[0].name}. Use that project.")
        return await call.ledger.record(event, call.origin, project=request.name)


@reads(keeps_to_scope=True)
async def resolve_project(call: Call, request: ResolveProject) -> dict[str, Any]:
    """Find the registered projects that match a path or a name."""
    path = request.path and _absolute(call, request.path)
    registry = call.registry
    by_path = registry.matching(path, None) or (_in_other_work_trees(registry, path) if path else [])
    found = dict.fromkeys(by_path + registry.matching(None, request.name))
    return {"matches": leading((each for each in found if call.caller.reaches(each.name)), BODY_BYTES_MAX)}


@reads(keeps_to_scope=True)
async def list_projects(call: Call, request: Paged) -> dict[str, Any]:
    """List the projects by name."""
    projects = sorted(each for each in call.registry.projects.items() if call.caller.reaches(each[0]))
    return page(((name, project) for name, project in projects if name > (request.cursor or "")), request.size)


def _in_other_work_trees(registry: Registry, path: str) -> list[Project]:
    here = in_main_work_tree(Path(path)) or path
    projects = registry.projects.values()
    return [each for each in projects if overlap(in_main_work_tree(Path(each.root_path)) or each.root_path, here)]


def _absolute(call: Call, path: str) -> str | None:
    whole = Path(call.caller.cwd or "", Path(path).expanduser() if path.startswith("~/") else path)
    return os.path.realpath(whole) if path and whole.is_absolute() else None


@reads(shown_to=PERSON_ONLY, keeps_to_scope=True)
async def list_alerts(call: Call, request: OfAnyProject) -> dict[str, Any]:
    """The inbox's entries that belong to no task, such as a pause of autopilot."""
    found = alerts(call.registry, call.ledger.clock.now(), request.project)
    shown = (each for each in found if call.caller.reaches(each.project))
    return {"items": leading(shown, BODY_BYTES_MAX), "next_cursor": None}
