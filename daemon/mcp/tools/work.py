"""Looking at reported work: its diff, what its review prints, and how a work tree has moved on."""

import codecs
from contextlib import suppress
from functools import lru_cache
from typing import Any

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.intake import Intake, take_from
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.secrets.hiding import Secret, Secrets
from verdictd.daemon.journal import events
from verdictd.daemon.journal.projections import tasks
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, Offset, OfProject, RowId, excerpts, leading, wire_size
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.keys import KnownKeys
from verdictd.daemon.services.pinning import find_work
from verdictd.protocol.commands import AboutTask
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.task import Work

_FILES_BYTES_MAX = 8000
_DIFF_CHARS_MAX = 8 * 1024 * 1024
_ACCEPTED_COMPARED_MAX = 50


class TaskDiff(AboutTask, frozen=True):
    offset: Offset = 0


@reads(shown_to=UNLISTED)
async def task_diff(call: Call, request: TaskDiff, home: Home, known_keys: KnownKeys) -> dict[str, Any]:
    """The latest reported work against its base. While there is a `next_offset`, the diff goes on."""
    task = call.task(request.task_id)
    if (pin := task.work.pin) is None:
        raise Refused("not_found", f"No work was pinned for {task.id}, so it has no diff.")
    try:
        keys = tuple(await known_keys.of(task.project))
        diff, files = await to_thread.run_sync(_diff, home, task.project, pin.base, pin.commit, keys)
    except GitError as error:
        raise Refused("not_found", f"The work of {task.id} is no longer in the store: {error}") from None
    answer = {"base": pin.base, "commit": pin.commit} | files
    return answer | excerpts({"diff": diff}, request.offset, BODY_BYTES_MAX - wire_size(answer))


@lru_cache(maxsize=2)  # A long diff is read page by page.
def _diff(home: Home, project: str, base: str, commit: str, keys: tuple[Secret, ...]) -> tuple[str, dict[str, Any]]:
    store = GitStore(home, project)
    diff, files = store.diff(base, commit, _DIFF_CHARS_MAX + 1), _files(store.git.changed_files(base, commit))
    return Secrets(keys).hide_text(diff), files | {"is_cut": len(diff) > _DIFF_CHARS_MAX}


def _files(changes: dict[str, str]) -> dict[str, Any]:
    listed = ({"path": printable(path), "change": change} for path, change in changes.items())
    return {"files": leading(listed, _FILES_BYTES_MAX), "file_count": len(changes)}


@reads(shown_to=UNLISTED)
async def work_tree_drift(call: Call, request: OfProject, home: Home) -> dict[str, Any]:
    """What changed in the caller's work tree since the project's last verified work. `task_id` is null if there is
    none. A tree that equals somewhat earlier verified work is compared with that."""
    project = call.project_to_read(request.project)
    verified = {"project": project.name, "accept_state": "accepted"}
    recent = [task for _, task in tasks.newest_first(call.journal.db, verified, None, _ACCEPTED_COMPARED_MAX)]
    pinned = [(task, task.work.pin) for task in recent if task.work.pin]
    # Autopilot's work was never in this tree, and is of interest only once the tree equals it.
    pinned.sort(key=lambda each: each[0].is_autopilots)
    work = await find_work(project, replace(pinned[0][0], work=Work()), None, call.caller.cwd) if pinned else None
    if work is None:
        return {"task_id": None}

    def compare(intake: Intake) -> dict[str, Any]:
        tree = intake.snapshot()
        task, pin = next((each for each in pinned if each[1].tree == tree), pinned[0])
        if task.is_autopilots and pin.tree != tree:
            return {"task_id": None}
        changes = intake.git.changed_files(pin.tree, tree)
        return _files(changes) | {
            "task_id": task.id,
            "accepted_at": task.updated_at,
            "is_latest": task is pinned[0][0],
            "workdir": printable(str(work.top)),
            "not_compared": leading(map(printable, intake.left_out), _FILES_BYTES_MAX),
        }

    try:
        return await take_from(work, GitStore(home, project.name), compare)
    except (GitError, OSError) as error:
        raise Refused("storage", f"The work tree cannot be compared with the accepted work: {error}") from None


class ReviewOutput(AboutTask, frozen=True):
    review: RowId = 0
    offset: RowId = 0


@reads(shown_to=UNLISTED)
async def review_output(call: Call, request: ReviewOutput, home: Home) -> dict[str, Any]:
    """What a task's latest review or executor has printed. Pass `review` and `offset` back to read on."""
    task, log = call.task(request.task_id), home.run_log(request.task_id)
    starts = ("ReviewStarted", "Delegated", "LeaseGranted") if task.is_autopilots else "ReviewStarted"
    started = events.newest_first(call.journal.db, {"task_id": task.id, "type": starts}, 1)
    review = started[0].seq if started else 0
    offset, data = request.offset if review == request.review else 0, b""
    is_running = task.review.accept_state == "reviewing" or bool(task.holding.lease and task.is_autopilots)
    # For a moment after a review has started, the file is still the previous one's.
    with suppress(FileNotFoundError), log.open("rb") as file:
        if started and not (is_running and log.stat().st_mtime < started[0].at.timestamp()):
            file.seek(offset)
            data = file.read(BODY_BYTES_MAX * 3 // 4)
    while wire_size((decoded := codecs.utf_8_decode(data, "replace"))[0]) > BODY_BYTES_MAX - 200:
        data = data[: len(data) // 2]
    return {"text": decoded[0], "review": review, "offset": offset + decoded[1], "is_running": is_running}
