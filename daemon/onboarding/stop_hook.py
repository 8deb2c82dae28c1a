"""What to tell an agent that is about to finish. Each thing is said once, so the hook can never hold it in a loop."""

from datetime import datetime
from typing import Any

import psutil

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.client.taken_tasks import TakenTasks
from verdictd.daemon.host.home import Home

_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh")
_LATEST_TASKS_MAX = 20
_ANSWER_S_MAX = 5
_START_TIME_ERROR_S = 2
_REMINDERS = {
    "DELEGATED": (
        "is taken by you and not reported. If the work is finished, call submit_report. If it cannot be done, call "
        "mark_failed, or release_task to hand it back. If you are stopping to ask the person something, go ahead."
    ),
    "REPORTED": "is in review, so it is not done yet. Call wait_for_task until it has a verdict.",
    "REWORK": "was returned. wait_for_task gives the findings: take it again with delegate, fix them and report again.",
}


def reminders(home: Home, conversation: str | None) -> list[str]:
    # An agent further up, such as an orchestrator, has a hook and tasks of its own.
    agent = next(each for each in psutil.Process().parents() if each.name() not in _SHELLS)
    taken_tasks = TakenTasks(home, agent.pid)
    # Older entries are from an earlier process with the same id.
    since = agent.create_time() - _START_TIME_ERROR_S
    entries = [
        each for each in taken_tasks.entries() if datetime.fromisoformat(each["claimed_at"]).timestamp() >= since
    ]
    taken = {
        entry["task_id"]: entry["claimed_at"]
        for entry in entries
        if "told" not in entry and entry["conversation"] in (None, conversation)
    }
    if not taken:
        return []
    told, due = {entry["told"] for entry in entries if "told" in entry}, []
    with Client(home) as client:
        client.limit_waiting(_ANSWER_S_MAX)
        for task_id, claimed_at in list(taken.items())[-_LATEST_TASKS_MAX:]:
            answer = client.call("get_task", task_id=task_id)
            task = answer["task"]
            state = f"{task_id} {task['status']} {task['returns']}"
            if state not in told and _is_theirs_to_finish(task, answer["events"], claimed_at):
                taken_tasks.add(told=state, claimed_at=claimed_at)
                due.append(f"The verdictd task {task_id} {_REMINDERS[task['status']]}")
    return due


def _is_theirs_to_finish(task: dict[str, Any], events: list[dict[str, Any]], claimed_at: str) -> bool:
    if task["status"] not in _REMINDERS or task["needs_user"]:
        return False
    # It stays theirs, even with the lease lapsed, until they hand it back or someone else takes it.
    changes = [event for event in events if event["type"] in ("Delegated", "LeaseGranted", "LeaseReleased")]
    return not changes or changes[-1]["at"] == claimed_at
