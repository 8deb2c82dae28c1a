"""What a release may say. It ships the tasks that it names, so it can name only accepted work."""

from collections.abc import Callable

from verdictd.protocol.events import Released, ReleaseNote
from verdictd.protocol.limits import RELEASE_ITEMS_MAX
from verdictd.protocol.refusals import WAIT_FOR_VERDICT, Refused
from verdictd.protocol.tasks.task import Status, Task


def decide_release(wanted: Released, task_of: Callable[[str], Task | None]) -> Released:
    """Trim a release and drop its repeats. Accepted work never changes again, so no actor need be asked."""
    items = dict.fromkeys(filter(None, map(str.strip, wanted.items)))
    if not items:
        raise Refused("invalid_argument", "`items` is empty. List the task ids or the features that went out.")
    if len(items) > RELEASE_ITEMS_MAX:
        raise Refused("too_large", f"A release has at most {RELEASE_ITEMS_MAX} items. Record it in parts.")
    notes: dict[str, ReleaseNote] = {}
    for index, note in enumerate(wanted.notes):
        item, title = note.item.strip(), note.title.strip()
        if item not in items or not title:
            raise Refused("invalid_argument", f"`notes[{index}]` needs a `title`, and an `item` that is in `items`.")
        notes.setdefault(item, ReleaseNote(item, title, _trimmed(note.note)))
    for task in filter(None, map(task_of, items)):
        if task.status is not Status.ACCEPTED:
            raise Refused(
                "bad_transition",
                f"{task.id} is {task.status}, and only accepted work ships. Leave it out.",
                WAIT_FOR_VERDICT,
            )
    return Released(
        project=wanted.project,
        items=tuple(items),
        ref=_trimmed(wanted.ref),
        summary=_trimmed(wanted.summary),
        notes=tuple(notes.values()),
    )


def _trimmed(text: str | None) -> str | None:
    return (text or "").strip() or None
