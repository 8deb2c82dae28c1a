"""Recording what a task cost."""

from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import to_thread
from msgspec import Meta, Struct
from msgspec.structs import replace

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.usage.sources import Client, read_file, read_session
from verdictd.daemon.journal.projections import usage as usage_table
from verdictd.daemon.mcp.tool import writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import AboutTask
from verdictd.protocol.events import UsageRecorded
from verdictd.protocol.limits import NAME_CHARS_MAX
from verdictd.protocol.refusals import TAKE_IT, Refused
from verdictd.protocol.tasks.task import Status
from verdictd.protocol.usage import COST_USD_MAX, TOKENS_MAX, Usage

_Tokens = Annotated[int, Meta(ge=0, le=TOKENS_MAX)]
_PARTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Session(Struct, frozen=True):
    client: Client
    id: str


class LogUsage(AboutTask, frozen=True, kw_only=True):
    project: str
    role: Literal["executor", "acceptance"]
    source: Literal["subagent", "headless"]
    model: Annotated[str, Meta(max_length=NAME_CHARS_MAX)] | None = None
    total_tokens: _Tokens | None = None
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    cache_read_tokens: _Tokens | None = None
    cache_write_tokens: _Tokens | None = None
    cost_usd: Annotated[float, Meta(ge=0, le=COST_USD_MAX)] | None = None
    usage_file: Annotated[str, Meta(max_length=4096, description="a CLI's JSON output or transcript")] | None = None
    session: Session | None = None


def _answer_with_usage(call: Call, outcome: Outcome) -> dict[str, Any]:
    record = outcome.records[0]
    event = record.event
    assert isinstance(event, UsageRecorded)
    return {
        "recorded": True,
        "task_id": record.task_id,
        "role": event.role,
        "total_tokens": event.usage.total_tokens,
        "usage": usage_table.of_task(call.journal.db, record.task_id),
    }


@writes(answer=_answer_with_usage)
async def log_usage(call: Call, request: LogUsage) -> Outcome:
    """Record the tokens spent on a task, from one of: the numbers, `usage_file`, `session`. Logging a session again
    adds only what is new. The daemon records its own reviewers."""
    project, task = call.registry.project(request.project).name, call.task(request.task_id)
    if task.project != project:
        raise Refused("invalid_argument", f"{task.id} belongs to the project {task.project}. Pass that as `project`.")
    if task.status is Status.DRAFT:
        raise Refused("bad_transition", f"{task.id} is a draft, so nobody has worked on it.", TAKE_IT)
    usage, digest = await _figures(call, request)
    usage = replace(usage, model=request.model or usage.model)
    event = UsageRecorded(project=project, role=request.role, source=request.source, usage=usage, session_digest=digest)
    return await call.ledger.record(event, call.origin, project=project, task_id=task.id)


async def _figures(call: Call, request: LogUsage) -> tuple[Usage, str | None]:
    parts = {name: count for name in _PARTS if (count := getattr(request, name)) is not None}
    has_tokens = bool(parts) or request.total_tokens is not None
    sources = [has_tokens or request.cost_usd is not None, bool(request.usage_file), bool(request.session)]
    if sum(sources) > 1 or not any([has_tokens, *sources[1:]]):
        problem = "Pass exactly one of: token counts (with `cost_usd` if known), `usage_file`, `session`."
        raise Refused("invalid_argument", problem)
    if any(sources[1:]) and call.caller.projects is not None:
        problem = "A token that is limited to projects names no file of this machine. Pass the numbers."
        raise Refused("forbidden", problem)
    if request.session:
        reading = await to_thread.run_sync(read_session, request.session.client, request.session.id)
    elif request.usage_file:
        reading = await to_thread.run_sync(read_file, _absolute(request.usage_file, call.caller.cwd))
    else:
        total = sum(parts.values()) if request.total_tokens is None else request.total_tokens
        return Usage(total_tokens=total, cost_usd=request.cost_usd, **parts), None
    return reading.usage, reading.digest


def _absolute(name: str, cwd: str | None) -> Path:
    path = Path.home() / name[2:] if name.startswith("~/") else Path(cwd or "", name)
    if not path.is_absolute():
        raise Refused("invalid_argument", "The daemon does not know your folder. Pass `usage_file` as a full path.")
    return path
