"""Rendering the views. Every value passes through `_shown` and is then escaped, so text stays text."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from msgspec.structs import replace

from verdictd.daemon.board import answers, reading, wording
from verdictd.daemon.host.git.diffs import files_in
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.journal import events
from verdictd.daemon.journal.projections import links, releases, usage
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
from verdictd.daemon.wording import spending
from verdictd.daemon.wording.steps import command_for, for_the_shell
from verdictd.protocol.events import ReportSubmitted
from verdictd.protocol.inbox import ENTRIES, actions
from verdictd.protocol.projects.alerts import alerts
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.task import Task, is_verified

_COLUMN_TASKS_MAX = 12
_INBOX_TASKS_MAX = 10
_PAGE_TASKS_MAX = 60
_SEARCH_HITS_MAX = 20
_ROUNDS_SHOWN_MAX = 6
_DIFF_CHARS_MAX = 200_000
_DIFF_LINES_MAX = 4000


def _shown(value: object) -> object:
    """Control and direction characters are spelled out, or a diff could read as other code than it is."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return visible(value.replace("\r\n", "\n").removesuffix("\r"))
    return "" if value is None else value


def _cut(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[:chars]}… [{len(text) - chars:,} more characters]"


def _url(path: str = "/", **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters["cut"] = _cut
_templates.globals |= {
    "url": _url,
    "wording": wording,
    "reading": reading,
    "spending": spending,
    "is_verified": is_verified,
    "stamp": answers.stamp,
    "entries": ENTRIES,
    "actions": actions,
    "buttons": answers.buttons,
    "command_for": command_for,
}


async def view(toolbox: Toolbox, person: Caller, query: Mapping[str, str]) -> str:
    db, project = toolbox.journal.db, query.get("project") or None
    waiting = reading.listing(db, "inbox", project, _INBOX_TASKS_MAX)
    entries = alerts(toolbox.ledger.registry, toolbox.ledger.clock.now(), project)
    common = {
        "alerts": entries[:_INBOX_TASKS_MAX],
        "project": project,
        "projects": sorted(toolbox.ledger.registry.projects),
        "words": query.get("q", "").strip(),
        "waiting": replace(waiting, count=waiting.count + len(entries)),
        "offered": partial(answers.offered, person=person),
        "verdicts": partial(reading.verdicts, db),
        "shipment": partial(releases.shipment, db),
    }
    try:
        template, shown = await _choose(
            toolbox, person, query, project and toolbox.ledger.registry.project(project).name, waiting
        )
    except Refused as refusal:
        template, shown = "problem.html", {"message": for_the_shell(refusal)}
    return _templates.get_template(template).render(common | shown)


async def _choose(
    toolbox: Toolbox, person: Caller, query: Mapping[str, str], project: str | None, waiting: reading.Listing
) -> tuple[str, dict[str, Any]]:
    db, column = toolbox.journal.db, query.get("column", "")
    if task_id := query.get("task"):
        return "task.html", _task(toolbox, task_id)
    if words := query.get("q", "").strip():
        wanted = {"query": words, "project": project, "limit": _SEARCH_HITS_MAX}
        found = await toolbox.call(person, "search_precedents", wanted)
        return "search.html", {"found": found, "task_of": toolbox.journal.task}
    if column == "inbox" or column in wording.COLUMNS:
        listing = reading.listing(db, column, project, _PAGE_TASKS_MAX, query.get("after"))
        return "column.html", {"column": column, "listing": listing}
    return "board.html", {
        "inbox": _inbox(toolbox, waiting, query.get("typing", "")),
        "columns": {name: reading.listing(db, name, project, _COLUMN_TASKS_MAX) for name in wording.COLUMNS},
        "autopilot": (await toolbox.call(person, "dispatch_status", {"project": project}))["items"],
        "days": await reading.daily_outcomes(toolbox.journal.scan, project, toolbox.ledger.clock.now().date()),
    }


def _inbox(toolbox: Toolbox, waiting: reading.Listing, typing_in: str) -> list[Task]:
    """List the entries with new ones last, so that the others stay put. The one being answered stays too."""
    answering = toolbox.journal.task(typing_in)
    kept = [answering] if answering and answering.needs_user and answering not in waiting.tasks else []
    return kept + waiting.tasks[::-1]


def _task(toolbox: Toolbox, task_id: str) -> dict[str, Any]:
    journal, db = toolbox.journal, toolbox.journal.db
    task = journal.task(task_id)
    if task is None:
        raise no_such_task(task_id)
    return {
        "task": task,
        "criteria": journal.task_text(task_id),
        "reported": journal.latest(task_id, ReportSubmitted),
        "said": reading.verdicts(db, task, _ROUNDS_SHOWN_MAX),
        "gate": events.latest_gate(db, task_id),
        "timeline": events.newest_first(db, {"task_id": task_id}, reading.TIMELINE_EVENTS_MAX, "LeaseRenewed")[::-1],
        "usage": usage.of_task(db, task_id),
        "outgoing": links.outgoing(db, task_id),
        "incoming": links.incoming(db, task_id),
    }


async def diff(toolbox: Toolbox, person: Caller, task_id: str) -> str:
    """Render a diff apart from its task's page, since it costs a git run and changes only with a new report."""
    text, offset = "", 0
    while offset is not None and len(text) < _DIFF_CHARS_MAX:
        part = await toolbox.call(person, "task_diff", {"task_id": task_id, "offset": offset})
        text, offset = text + part["diff"], part.get("next_offset")
    *lines, rest = text.split("\n", _DIFF_LINES_MAX)
    shown = {
        "files": files_in((f"{line}\n" for line in lines), _DIFF_LINES_MAX + 1),
        "is_cut": bool(rest or offset),
        "whole": part,
        "task_id": task_id,
    }
    return _templates.get_template("diff.html").render(shown)
