"""Following what a task's checks, reviewers and executor print."""

import codecs
from contextlib import suppress
from typing import Any

from verdictd.daemon.host.home import Home
from verdictd.daemon.journal import events
from verdictd.daemon.mcp.replies import BODY_BYTES_MAX, RowId, wire_size
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import AboutTask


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
