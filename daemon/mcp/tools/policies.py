"""A project's policy. It lives in the journal, where an author cannot edit it."""

from typing import Any

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.home import Home
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, OfProject, wire_size
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.events import PolicySet
from verdictd.protocol.identity import require_person
from verdictd.protocol.policy import parse_policy
from verdictd.protocol.projects.presets import PresetName, from_preset
from verdictd.protocol.refusals import SEE_POLICY, Refused

_POLICY_BYTES_MAX = BODY_BYTES_MAX - 1000


class SetPolicy(Request, frozen=True):
    policy: dict[str, Any] | None = None
    preset: PresetName | None = None
    project: str | None = None


@reads()
async def get_policy(call: Call, request: OfProject) -> dict[str, Any]:
    """The project's rules: its guidance, its checks and its reviewers."""
    registry = call.registry
    in_force = registry.policy(registry.project(request.project).name)
    return {
        "source": in_force.source,
        "policy": in_force.policy,
        "version": in_force.version,
        "set_by": in_force.set_by and in_force.set_by.name,
        "set_at": in_force.set_at,
        "warnings": [],
    }


def _answer_with_scope(call: Call, outcome: Outcome, home: Home) -> dict[str, Any]:
    project = outcome.records[0].project
    return {"written": f"project:{project}" if project else "default", "path": str(home.journal)}


@writes(answer=_answer_with_scope, shown_to=PERSON_ONLY)
async def set_policy(call: Call, request: SetPolicy) -> Outcome:
    """Replace a project's whole policy, or without `project`, the default one. A `preset` keeps the `review` and
    `dispatch` tables in force, and the keys of `policy` are then laid over it."""
    require_person(call.caller.actor, "set a policy")
    async with call.ledger.registry_turn() as registry:
        project = None if request.project is None else registry.project(request.project).name
        if request.preset:
            policy = from_preset(request.preset, registry.policy(project).policy, request.policy or {})
        elif request.policy is not None:
            policy = parse_policy(request.policy)
        else:
            raise Refused("invalid_argument", "Pass `policy`, `preset` or both.", SEE_POLICY)
        if policy.dispatch.executor and project is None:
            raise Refused("invalid_argument", "Autopilot is turned on for one project at a time. Name the `project`.")
        if wire_size(policy) > _POLICY_BYTES_MAX:
            raise Refused("too_large", f"A policy is at most {_POLICY_BYTES_MAX} bytes. Move commands into scripts.")
        return await call.ledger.record(PolicySet(policy=policy, project=project), call.origin, project=project)
