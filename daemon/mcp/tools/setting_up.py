"""What `verdictd doctor` and `verdictd init` need done inside the daemon."""

from typing import Annotated, Any

from anyio import to_thread
from msgspec import Meta

from verdictd.daemon.doctor.probes import probe_all
from verdictd.daemon.doctor.reviewer_probes import probe_reviewer
from verdictd.daemon.host.config import Settings
from verdictd.daemon.host.home import Home
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.jobs import Jobs
from verdictd.protocol.commands import Request
from verdictd.protocol.identity import require_person
from verdictd.protocol.policy import parse_policy


class Doctor(Request, frozen=True):
    programs: Annotated[tuple[str, ...], Meta(max_length=50, description="what the caller's own PATH has")] = ()


class TryPolicy(Request, frozen=True):
    project: str
    policy: dict[str, Any]


@reads(shown_to=UNLISTED)
async def doctor(call: Call, request: Doctor, home: Home, settings: Settings) -> dict[str, Any]:
    """Probe what the daemon depends on."""
    return {"findings": await probe_all(call, home, settings.config, request.programs)}


@reads(shown_to=UNLISTED)
async def try_policy(call: Call, request: TryPolicy, jobs: Jobs, settings: Settings) -> dict[str, Any]:
    """Run a policy's setup and checks on HEAD, and probe its reviewers. The policy is not saved."""
    require_person(call.caller.actor, "try a policy")
    policy = parse_policy(request.policy)
    project, review = call.project_to_read(request.project), policy.review
    reviewers = await to_thread.run_sync(lambda: [probe_reviewer(settings.config, name) for name in review.reviewers])
    gate = await jobs.try_on_head(project, policy) if review.setup or review.checks else None
    return {"gate": gate, "reviewers": reviewers, "is_sandboxed": settings.config.sandbox != "off"}
