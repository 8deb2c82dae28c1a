"""Waiting for a task's outcome."""

import math
import sys
import time
from typing import NoReturn

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.history import print_verdict
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession
from verdictd.daemon.cli.wording import is_verified
from verdictd.daemon.wording.events import Json, Span
from verdictd.protocol.limits import WAIT_S_MAX

_ACCEPTED, _RETURNED, _NEEDS_PERSON, _NOT_DONE, _STILL_OPEN, _UNREVIEWED = 0, 3, 4, 5, 6, 7
_STAGES = {
    "waiting": "waiting to try the reviewer again",
    "queued": "waiting for its turn",
    "checkout": "making a fresh checkout",
    "setup": "running the setup",
    "checks": "running the checks",
    "reviewer": "the reviewer is reading",
}


def wait_and_exit(cli: CliSession, task_id: str, timeout_s: float | None) -> NoReturn:
    deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
    # A new stage is no event, so it is asked for each second while someone watches.
    is_watched = sys.stderr.isatty() and not cli.as_json
    step_s, told = 0.0, ""
    while True:
        task = cli.call("wait_for_task", task_id=task_id, timeout_s=max(min(step_s, deadline - time.monotonic()), 0))
        if _exit_code(task) != _STILL_OPEN or time.monotonic() >= deadline:
            break
        stage = _STAGES.get(task.get("stage"), "waiting for a report")
        if is_watched and stage != told:
            say(Span(f"… {(told := stage)}", "faint"), err=True)
        step_s = 1 if is_watched else WAIT_S_MAX
    exit_with_outcome(cli, task)


def exit_with_outcome(cli: CliSession, task: Json) -> NoReturn:
    code = _exit_code(task)
    cli.tell(task, [])
    if not cli.as_json:
        _explain(cli, task, code)
    sys.exit(code)


def _exit_code(task: Json) -> int:
    if task["status"] == "ACCEPTED" and not task["needs_user"]:
        return _ACCEPTED if is_verified(task) else _UNREVIEWED
    if task["status"] in ("FAILED", "DROPPED"):
        return _NOT_DONE
    if task["needs_user"]:
        return _NEEDS_PERSON
    return _RETURNED if task["status"] == "REWORK" else _STILL_OPEN


def _explain(cli: CliSession, task: Json, code: int) -> None:
    if task["needs_user"]:
        screen.prose(task["inbox"]["detail"])
    elif task["verdict"] and code in (_ACCEPTED, _RETURNED):
        print_verdict(task["verdict"])
    cli.advise(task)
