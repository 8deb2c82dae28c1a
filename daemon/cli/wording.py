"""Tasks, times and amounts in a person's words. A task here is the compact task that the tools give."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from verdictd.daemon.cli.screen import Cell, is_terminal, prose, table
from verdictd.daemon.wording.events import Json, Span, duration
from verdictd.daemon.wording.spending import describe_dispatch, describe_spend
from verdictd.protocol.ids import slug_of

_STYLES = {"ok": "good", "note": "warning", "problem": "bad"}
_MARGIN = 9

_SETTLED = {
    "REWORK": Span("↩ returned", "bad"),
    "FAILED": Span("✗ failed", "bad"),
    "DROPPED": Span("– dropped", "faint"),
}


def is_verified(task: Json) -> bool:
    return bool(task["accept_state"] == "accepted")


def state(task: Json) -> Span:
    """Only verified work is ever green or called accepted."""
    if task.get("needs_user"):
        return Span("! needs you", "asking")
    match task["status"]:
        case "ACCEPTED":
            return Span("✓ accepted", "good") if is_verified(task) else Span("○ not reviewed", "warning")
        case "REPORTED":
            return Span("◐ not verified", "warning")
        case "DELEGATED":
            # A search hit does not say who holds it.
            return Span("● in progress", "busy") if task.get("claimed_by", True) else Span("○ no holder", "warning")
        case "DRAFT":
            return Span("· blocked", "faint") if task.get("blocked_by") else Span("· draft")
    return _SETTLED[task["status"]]


def state_in_full(task: Json) -> Span:
    short = state(task)
    if task["needs_user"]:
        standing = {"FAILED": " (failed)", "REPORTED": " (not verified)"}.get(task["status"], "")
        more = task["needs_user"].replace("_", " ") + standing
    elif task["status"] == "ACCEPTED" and is_verified(task):
        is_daemons = task.get("closed_by_kind") == "daemon"
        more = "verified by its review" if is_daemons else f"judged by {task.get('closed_by_name')}"
        if landing := task.get("landing"):
            more += f", {'on' if landing['state'] == 'landed' else 'not on'} {landing['branch']}"
    elif task["status"] == "ACCEPTED":
        more = "closed in another tracker" if task.get("imported") else "done and closed by the person"
    elif task["status"] == "REPORTED":
        more = "in review" if task["accept_state"] == "reviewing" else "reported, waiting for its review"
    elif task["claimed_by"]:
        more = f"held by {task['claimed_by']} until {clock(task['claim_expires_at'])}"
    else:
        more = "waits for " + ", ".join(task["blocked_by"]) if task.get("blocked_by") else ""
    return Span(short.text + (more and f": {more}"), short.style)


def who(here: Json) -> str:
    return "the person" if here["caller_kind"] == "user" else f"the {here['caller_kind']} {here['caller_name']!r}"


def short_name(task_id: str, project: str | None) -> str:
    owner, slug = task_id.partition("/")[0], slug_of(task_id)
    return slug if owner == project else f"{owner}/{slug}"


def task_table(tasks: Sequence[Json], project: str | None, headings: dict[int, tuple[str, str]] | None = None) -> None:
    names = {task["task_id"]: short_name(task["task_id"], project) for task in tasks}
    uses = Counter(names.values())
    rows: list[list[Cell]] = []
    for task in tasks:
        task_id, name = task["task_id"], names[task["task_id"]]
        if not is_terminal():
            rows.append([task_id, state(task).text[2:], task["title"], task["executor"] or "", task["updated_at"]])
            continue
        name = name if uses[name] == 1 else task_id.removeprefix(f"{project}/")
        executor = task["executor"] or ""
        who = Span(executor if len(executor) <= 14 else f"{executor[:13]}…", "faint")
        rows.append([Span(name, "command"), state(task), task["title"], who, Span(age(task["updated_at"]), "faint")])
    headers = ["", "", "", "", ">"] if headings else ["TASK", "STATE", "TITLE", "BY", ">AGE"]
    table(headers, rows, flexible=2, optional=3, indent=2 if headings else 0, headings=headings)


def age(moment: str) -> str:
    return duration(max((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds(), 1))


def clock(moment: str, *, seconds: bool = False) -> str:
    """Give local time, with the date unless it is today."""
    local, today = datetime.fromisoformat(moment).astimezone(), datetime.now().date()
    day = "" if local.date() == today else "%b %d " if local.year == today.year else "%Y-%m-%d "
    return local.strftime(f"{day}%H:%M{':%S' * seconds}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def spent(usage: Json) -> str:
    cost = f", ${usage['cost_usd']:,.2f} where a cost was reported" if "cost_usd" in usage else ""
    return counted(usage["total_tokens"], "token") + cost


def print_dispatch(status: Json, project: str | None) -> None:
    lead = Span("" if project else f"{status['project']}  ", "strong")
    prose(describe_dispatch(status), "warning" if status["paused"] else "", lead=lead)
    prose(describe_spend(status), "faint")
    for run in status["running"]:
        name = Span(f"{short_name(run['task_id'], project)}  ", "command")
        prose(f"{run['executor']} has been at it for {age(run['since'])}", "busy", lead=name)


def show_finding(finding: dict[str, Any]) -> None:
    state = Span(finding["state"].ljust(_MARGIN), _STYLES[finding["state"]])
    prose(f"{finding['about']}: {finding['detail']}", indent=0, lead=state)
    if finding["fix"]:
        prose(finding["fix"], indent=_MARGIN, lead=Span("Fix: ", "strong"))
