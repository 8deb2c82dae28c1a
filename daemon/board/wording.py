"""What the board calls things."""

from collections.abc import Iterator

from msgspec import Struct

from verdictd.daemon.mcp.views import event_head, event_payload
from verdictd.daemon.wording.events import describe, is_routine
from verdictd.protocol.events import Record
from verdictd.protocol.tasks.task import Status, Task, is_verified, lane_of

COLUMNS = {
    "draft": "Draft",
    "in_progress": "In progress",
    "reported": "Reported – not verified",
    "returned": "Returned",
    "verified": "Verified and accepted",
    "shipped": "Shipped",
    "closed": "Closed",
}

OUTCOMES = {"verified": "first pass", "mended": "after a return", "reported": "not reviewed", "failed": "failed"}

LOOKS = dict.fromkeys(("accept", "continue", "resume"), "main") | dict.fromkeys(("fail", "drop"), "grave")
_TONES = {"good": "verified", "bad": "failed", "warning": "reported", "busy": "in_progress", "asking": "attention"}


class Label(Struct, frozen=True):
    text: str
    tone: str


def standing(task: Task) -> Label:
    if is_verified(task) or not task.is_closed:
        return Label(COLUMNS[lane_of(task)], lane_of(task))
    if task.status is Status.ACCEPTED:
        return Label(
            "Imported – not verified" if task.closing.is_imported else "Done by you – not reviewed", "reported"
        )
    return Label("Failed", "failed") if task.status is Status.FAILED else Label("Dropped", "closed")


def happenings(records: list[Record]) -> Iterator[tuple[Record, Label, str]]:
    """Give the lines of a timeline with their details, in the words that `verdictd show` uses."""
    for record in records:
        event = event_head(record) | {"payload": event_payload(record)}
        if not is_routine(event):
            what, detail = describe(event)
            yield record, Label(what.text.capitalize(), _TONES.get(what.style, "")), detail
