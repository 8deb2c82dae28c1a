"""Reading tasks and their history."""

from typing import Annotated, Any

import anyio
from msgspec import Meta

from verdictd.daemon.journal import events
from verdictd.daemon.journal.projections import artifacts, links, tasks, usage
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Offset, Paged, RowId, clip, excerpts, leading, page, wire_size
from verdictd.daemon.mcp.tool import reads
from verdictd.daemon.mcp.views import clipped_payload, event_head, task_with_shipment
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import AboutTask
from verdictd.protocol.events import Accepted, Dropped, Failed, Record, ReportSubmitted
from verdictd.protocol.identity import ActorKind
from verdictd.protocol.limits import PAGE_ITEMS_MAX, WAIT_S_MAX
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.task import AcceptState, Status, Task, is_verified

_SIDE_LIST_BYTES_MAX = 2000
_TEXTS_SHARE = 0.6
_TASK_FILTERS = ("status", "open", "ready", "needs_user", "ai_eligible", "accept_state", "created_by_kind")


class GetTask(AboutTask, frozen=True):
    full: Annotated[bool, Meta(description="add the criteria, the report and event payloads")] = False
    offset: Offset = 0
    links_offset: RowId = 0


class ListTasks(Paged, frozen=True, kw_only=True):
    status: Status | None = None
    project: str | None = None
    ready: Annotated[bool, Meta(description="can be taken now")] | None = None
    open: Annotated[bool, Meta(description="not closed")] | None = None
    needs_user: Annotated[bool, Meta(description="in the person's inbox")] | None = None
    ai_eligible: bool | None = None
    accept_state: AcceptState | None = None
    created_by_kind: ActorKind | None = None


class ListEvents(Paged, frozen=True, kw_only=True):
    task_id: str | None = None
    project: str | None = None
    wait_s: Annotated[float, Meta(ge=0, description="wait this long for a new event")] = 0
    offset: Offset = 0


@reads()
async def get_task(call: Call, request: GetTask) -> dict[str, Any]:
    """One task with its events, links and artifacts."""
    task, db = call.task(request.task_id), call.journal.db
    if request.full and request.offset:
        # The rest came with the first page, and a long text has many.
        return {"task": {"task_id": task.id} | _texts(call, task, request.offset, BODY_BYTES_MAX - wire_size(task.id))}
    own_artifacts = artifacts.newest_first(db, {"task_id": task.id, "project": call.scope(None)}, PAGE_ITEMS_MAX)
    answer: dict[str, Any] = {
        "task": task_with_shipment(db, task, call.scope(None)) | _closing_comment(call, task),
        "links": _links(call, task, request.links_offset),
        "artifacts": _side_list(own_artifacts, "id", "kind", "title", "at")[::-1],
    }
    if len(answer["artifacts"]) < len(own_artifacts):
        answer["artifacts_truncated"] = "Only the latest are shown: list_artifacts has them all."
    if task.links.intent_task_id:
        answer["intent"] = {"intent_task_id": task.links.intent_task_id, "state": None, "source": "offline"}
    if spent := usage.of_task(db, task.id):
        answer["usage"] = spent
    if request.full:
        _add_texts(call, task, answer)
    records = events.newest_first(db, events_of(call, task.id, None), PAGE_ITEMS_MAX + 1)
    views = (_event(record, 900) if request.full else event_head(record) for record in records[:PAGE_ITEMS_MAX])
    answer["events"] = leading(views, BODY_BYTES_MAX - wire_size(answer))[::-1]
    if len(answer["events"]) < len(records):
        answer["truncated"] = "Only the latest events are shown: list_events has them all."
    return answer


def _links(call: Call, task: Task, offset: int) -> dict[str, Any]:
    """Outgoing links come first, and `offset` counts through both."""
    db = call.journal.db
    outgoing = [{"to_task": link["to_task"], "kind": link["kind"]} for link in links.outgoing(db, task.id)]
    rest = (outgoing + links.incoming(db, task.id))[offset:]
    shown = leading(rest, 2 * _SIDE_LIST_BYTES_MAX)
    view: dict[str, Any] = {
        "outgoing": [link for link in shown if "to_task" in link],
        "incoming": [link for link in shown if "from_task" in link],
    }
    if len(shown) < len(rest):
        view["truncated"] = f"{len(rest) - len(shown)} more: call again with links_offset={offset + len(shown)}."
    return view


def _closing_comment(call: Call, task: Task) -> dict[str, Any]:
    if not task.is_closed:
        return {}
    journal = call.journal
    if task.status is Status.ACCEPTED:
        accepted = journal.latest(task.id, Accepted)
        comment = accepted.comment if accepted else None
    else:
        ended = journal.latest(task.id, Failed) or journal.latest(task.id, Dropped)
        comment = ended.reason if ended else None
    return {"closing_comment": clip(comment, _SIDE_LIST_BYTES_MAX, "list_events has it")}


def _side_list(rows: list[dict[str, Any]], *fields: str) -> list[dict[str, Any]]:
    return leading(({field: row[field] for field in fields} for row in rows), _SIDE_LIST_BYTES_MAX)


def _add_texts(call: Call, task: Task, answer: dict[str, Any]) -> None:
    view = answer["task"]
    for length_field in ("task_text_length", "report_length", "has_report"):
        del view[length_field]
    view["checks"] = clip(task.criteria.checks, 6000, "list_events has the draft")
    view |= {"base": task.criteria.base, "expects_change": task.criteria.expects_change, "workdir": task.work.workdir}
    view |= _texts(call, task, 0, int((BODY_BYTES_MAX - wire_size(answer)) * _TEXTS_SHARE))


def _texts(call: Call, task: Task, offset: int, bytes_max: int) -> dict[str, Any]:
    journal = call.journal
    reported = journal.latest(task.id, ReportSubmitted)
    texts = {"task_text": journal.task_text(task.id)} | ({"report_text": reported.report} if reported else {})
    return {"report_text": None} | excerpts(texts, offset, bytes_max)


def _event(record: Record, payload_bytes_max: int, offset: int = 0) -> dict[str, Any]:
    return event_head(record) | {"payload": clipped_payload(record, payload_bytes_max, offset)}


@reads(keeps_to_scope=True)
async def list_tasks(call: Call, request: ListTasks) -> dict[str, Any]:
    """List tasks, most recently updated first."""
    if request.cursor and not request.cursor.partition("~")[2].isdigit():
        raise Refused("invalid_argument", "`cursor` must be the `next_cursor` of an earlier page.")
    db, equal = call.journal.db, request.filters(*_TASK_FILTERS) | {"project": call.scope(request.project)}
    rows = tasks.newest_first(db, equal, request.cursor, request.size + 1)
    return page(((cursor, task_with_shipment(db, task, call.scope(None))) for cursor, task in rows), request.size)


def events_of(call: Call, task_id: str | None, project: str | None) -> dict[str, object]:
    return {"task_id": task_id, "project": call.scope(None if task_id else project)}


@reads(keeps_to_scope=True)
async def list_events(call: Call, request: ListEvents) -> dict[str, Any]:
    """The journal in order. `cursor` is the last `seq` that you have seen."""
    wanted, seen = events_of(call, request.task_id, request.project), request.numeric_cursor or 0
    payload_bytes_max = BODY_BYTES_MAX - 6000 if request.size == 1 else 6000

    def read() -> dict[str, Any]:
        records = events.after(call.journal.db, wanted, seen, request.size + 1)
        return page(((each.seq, _listed(each, payload_bytes_max, request.offset)) for each in records), request.size)

    with anyio.move_on_after(min(request.wait_s, WAIT_S_MAX)):
        while not (found := read())["items"]:
            await call.ledger.feed.wait_for_change(request.task_id)
    return found


def _listed(record: Record, payload_bytes_max: int, offset: int) -> dict[str, Any]:
    about = {"task_id": record.task_id, "project": record.project, "title": record.title}
    return about | _event(record, payload_bytes_max, offset)


class IntentStatus(AboutTask, frozen=True):
    offset: Offset = 0


_STATES = {
    Status.DRAFT: "proposed",
    Status.DELEGATED: "in_progress",
    Status.REWORK: "in_progress",
    Status.REPORTED: "reported_unverified",
    Status.ACCEPTED: "done",
    Status.FAILED: "failed",
    Status.DROPPED: "cancelled",
}


def _state(task: Task) -> str:
    is_unverified = task.status is Status.ACCEPTED and not is_verified(task)
    return "done_manual" if is_unverified else _STATES[task.status]


@reads()
async def intent_status(call: Call, request: IntentStatus) -> dict[str, Any]:
    """A task's state, holder and current criteria, which the person may have changed."""
    task = call.task(request.task_id)
    answer = {
        "task_id": task.id,
        "state": _state(task),
        "status": task.status,
        "holder": task.holding.lease and task.holding.lease.holder.name,
        "needs_user": task.needs_user and task.needs_user.reason,
        "ai_eligible": task.offer.ai_eligible,
        "criteria_version": task.criteria.version,
    }
    criteria = {
        "title": task.title,
        "checks": clip(task.criteria.checks, 12_000, "list_events has them"),
        "base": task.criteria.base,
        "expects_change": task.criteria.expects_change,
        "text_by": task.criteria.text_by,
        "checks_by": task.criteria.checks_by,
    }
    room = BODY_BYTES_MAX - wire_size([answer, criteria])
    text = excerpts({"task_text": call.journal.task_text(task.id)}, request.offset, room)
    return answer | {"criteria": criteria | text}
