"""Which events are worth a notice, and what it says."""

from datetime import datetime

from msgspec import Struct

from verdictd.daemon.host.config import NoticeKind
from verdictd.protocol import events as ev
from verdictd.protocol.events import DONE_BY_USER
from verdictd.protocol.identity import ActorKind
from verdictd.protocol.inbox import Reason
from verdictd.protocol.projects.alerts import PASSPHRASE_RESET
from verdictd.protocol.tasks.task import InboxEntry, inbox_entry

EVENTS_OF_KIND: dict[NoticeKind, tuple[type[ev.Event], ...]] = {
    "task.claimed": (ev.Delegated, ev.LeaseGranted),
    "task.review.owed": (ev.ReportSubmitted,),
    "task.accepted": (ev.Accepted,),
    "task.needs_user": (ev.PersonNeeded, ev.WaitChanged, ev.PassphraseSet, ev.DispatchPaused),
}


class Notice(Struct, frozen=True, kw_only=True):
    """Made from the event alone, so that a repeated notice is the same notice."""

    kind: NoticeKind
    seq: int
    at: datetime
    task_id: str
    project: str | None
    title: str | None
    actor_kind: ActorKind
    actor_name: str
    summary: str
    needs_user: Reason | None
    detail: str | None


def notice_of(record: ev.Record) -> Notice | None:
    if record.via == "import":
        return None
    entry: InboxEntry | None = None
    match event := record.event:
        case ev.Delegated() | ev.LeaseGranted():
            summary = f"Taken by {record.actor.name}"
        case ev.ReportSubmitted():
            summary = "Reported, not verified yet"
        case ev.Accepted():
            summary = "Done by you, not reviewed" if event.outcome == DONE_BY_USER else "Accepted"
        case ev.PersonNeeded():
            entry = inbox_entry(event.reason, event.detail, record.at)
        case ev.WaitChanged(state="stuck"):
            entry = inbox_entry("blocker_closed", f"{event.on_task_id} was closed without being accepted.", record.at)
        case ev.DispatchPaused(pause=pause) if pause.reason != "person" and pause.detail:
            entry = inbox_entry(pause.reason, pause.detail, record.at)
        case ev.PassphraseSet(is_reset=True):
            summary = PASSPHRASE_RESET
        case _:
            return None
    return Notice(
        kind=next(kind for kind, types in EVENTS_OF_KIND.items() if isinstance(event, types)),
        seq=record.seq,
        at=record.at,
        task_id=record.task_id,
        project=record.project,
        title=record.title,
        actor_kind=record.actor.kind,
        actor_name=record.actor.name,
        summary=f"Needs you: {entry.reason}" if entry else summary,
        needs_user=entry.reason if entry else None,
        detail=entry.detail if entry else None,
    )
