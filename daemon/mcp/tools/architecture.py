"""The ADRs that bear on a task, and the person's way to put one in force."""

from contextlib import suppress
from typing import Any

from anyio import to_thread

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.projections import artifacts
from verdictd.daemon.mcp.replies import Paged, RowId, clip, leading, page
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.events import AdrConfirmed
from verdictd.protocol.identity import require_person
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.review.adr import Adr, bearing_on
from verdictd.protocol.tasks.task import Status, Task

_ITEM_BYTES_MAX = 8000
_LIST_BYTES_MAX = 1000


class ArchitectureCheck(Paged, frozen=True, kw_only=True):
    task_id: str


class ConfirmAdr(Request, frozen=True):
    id: RowId


@reads()
async def architecture_check(call: Call, request: ArchitectureCheck, home: Home) -> dict[str, Any]:
    """The ADRs that a task's work must keep to, as its reviewer gets them."""
    task = call.task(request.task_id)
    found = adrs.for_task(call.journal.db, task)
    files = await _touched_files(home, task) if found else None
    subfolder = task.work.pin.subfolder if task.work.pin else ""
    shown = found if files is None else await to_thread.run_sync(bearing_on, found, files, subfolder)
    after = request.numeric_cursor or 0
    rows = ((adr.id, _item(adr, adr.covered(files or [], subfolder))) for adr in shown if adr.id > after)
    return page(rows, request.size) | {"scope": "project" if files is None else "touched files"}


async def _touched_files(home: Home, task: Task) -> list[str] | None:
    """List the changed files. Gives None while the work can still change, or once it has been pruned."""
    if (pin := task.work.pin) and (task.status is Status.REPORTED or task.is_closed):
        with suppress(GitError):
            store = GitStore(home, task.project)
            return list(await to_thread.run_sync(store.git.changed_files, pin.base, pin.commit))
    return None


def _item(adr: Adr, touched: list[str]) -> Any:
    item = {
        "id": adr.id,
        "title": adr.title,
        "adr_status": "proposed" if adr.is_proposed else "in_force",
        "replaces": adr.replaces,
        "paths": adr.paths,
        "decision": adr.decision,
        "look_for": leading(adr.identifiers, _LIST_BYTES_MAX),
        "touched": leading(map(printable, touched), _LIST_BYTES_MAX),
        "touched_count": len(touched),
    }
    return clip(item, _ITEM_BYTES_MAX, "get_artifact has the whole ADR")


def _answer_with_adr(call: Call, outcome: Outcome) -> dict[str, Any]:
    event = outcome.records[0].event
    assert isinstance(event, AdrConfirmed)
    return artifacts.newest_first(call.journal.db, {"id": event.artifact_id}, 1)[0]


@writes(answer=_answer_with_adr, shown_to=PERSON_ONLY, keeps_to_scope=True)
async def confirm_adr(call: Call, request: ConfirmAdr) -> Outcome:
    """Put a proposed ADR in force. That ends its earlier version and the ADRs that it supersedes."""
    require_person(call.caller.actor, "confirm an ADR")
    found = artifacts.newest_first(call.journal.db, {"id": request.id, "kind": "adr", "project": call.scope(None)}, 1)
    if not found:
        raise Refused("not_found", f"There is no ADR {request.id}.", Step("see the ids", "list_artifacts"))
    [adr] = found
    if adr["adr_status"] != "proposed":
        advice = "was replaced. Record it again to bring it back" if adr["adr_status"] == "replaced" else "is in force"
        raise Refused("bad_transition", f"ADR {request.id} {advice}.")
    return await call.ledger.record(
        AdrConfirmed(request.id), call.origin, project=adr["project"], task_id=adr["task_id"]
    )
