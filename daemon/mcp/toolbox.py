"""Calling a tool. Every interface comes in through here."""

import dataclasses
import sqlite3
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, get_type_hints

import structlog
from msgspec.structs import replace

from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.host.discovery import modules_in
from verdictd.daemon.host.rpc.arguments import decode_arguments, schema_of
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.mcp.scope import can_be_limited, require_in_scope, without_other_tasks
from verdictd.daemon.mcp.tool import DEFINED, Tool
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import Authenticator, Caller, own_project
from verdictd.daemon.services.keys import KnownKeys
from verdictd.protocol.commands import Request
from verdictd.protocol.identity import Origin
from verdictd.protocol.limits import NAME_CHARS_MAX
from verdictd.protocol.refusals import Refused, Step

_PROSE = (
    *("title", "task_text", "report", "dispute", "reason", "note", "evidence", "comment"),
    *("body", "description", "lesson", "summary"),
)
log = structlog.get_logger()


@cache
def all_tools() -> dict[str, Tool]:
    modules_in("verdictd.daemon.mcp.tools")
    return DEFINED


class Toolbox:
    def __init__(self, journal: Journal, supervisor: Supervisor, services: Mapping[type, Any]) -> None:
        self.journal, self.supervisor, self.ledger = journal, supervisor, supervisor.ledger
        self.authenticator: Authenticator = services[Authenticator]
        self._known_keys: KnownKeys = services[KnownKeys]

        def supplied(function: Callable[..., Any]) -> Callable[..., Any]:
            needs = [each for each in get_type_hints(function).items() if each[0] != "return"][2:]
            return partial(function, **{name: services[kind] for name, kind in needs})

        self._tools = {
            name: dataclasses.replace(tool, run=supplied(tool.run), answer=tool.answer and supplied(tool.answer))
            for name, tool in all_tools().items()
        }

    def guidance_for(self, caller: Caller) -> dict[str, str]:
        """Give what the policy of the caller's own project adds to descriptions, by tool."""
        policy = self.ledger.registry.policy(own_project(self.ledger.registry, caller)).policy
        guidance = policy.guidance
        texts = {
            "draft_task": guidance.draft,
            "delegate": guidance.delegate,
            "claim_task": guidance.delegate,
            "submit_report": guidance.report,
            "accept": guidance.accept,
        }
        return {name: f'\n\nPolicy "{policy.name}": {text}' for name, text in texts.items() if text.strip()}

    def tools_for(self, caller: Caller) -> list[dict[str, Any]]:
        guidance = self.guidance_for(caller)
        return [
            {
                "name": tool.name,
                "description": tool.description + guidance.get(tool.name, ""),
                "inputSchema": schema_of(tool.request_type),
            }
            | ({} if tool.answer else {"annotations": {"readOnlyHint": True}})
            for tool in self._tools.values()
            if caller.actor.kind in tool.shown_to and (caller.projects is None or can_be_limited(tool))
        ]

    async def call(
        self, caller: Caller, name: str, arguments: dict[str, Any], key: object = None, notices: list[str] | None = None
    ) -> Any:
        """Run a tool, or raise `Refused`. Writes by one caller with the same `key` take effect once."""
        tool = self._tools.get(name)
        if tool is None:
            raise Refused("not_found", f"There is no tool {name[:60]!r}. tools/list shows the ones that you can use.")
        if key is not None and not (isinstance(key, str) and len(key) <= NAME_CHARS_MAX):
            raise Refused("invalid_argument", f"A request key is a string of at most {NAME_CHARS_MAX} characters.")
        origin = Origin(caller.actor, caller.via, f"{caller.actor.id} {key} {name}" if key else None)
        call = Call(self.journal, self.supervisor, caller, origin, [] if notices is None else notices)
        request = decode_arguments(tool.request_type, arguments, call.notices)
        try:
            if caller.projects is None:
                return await self._run(call, tool, request)
            require_in_scope(call, tool, request)
            return without_other_tasks(call, await self._run(call, tool, request))
        except Refused as refusal:
            problem = refusal.problem if caller.projects is None else without_other_tasks(call, refusal.problem)
            # A step that needs a tool which this caller lacks is the person's.
            has = {each.name for each in self._tools.values() if caller.actor.kind in each.shown_to}
            steps = (
                step if caller.actor.is_user or step.tool in {"", *has} else Step(step.to) for step in refusal.steps
            )
            raise Refused(refusal.code, problem, *steps) from None

    async def _run(self, call: Call, tool: Tool, request: Request) -> Any:
        try:
            if tool.answer is None:
                found = await tool.run(call, request)
                self.authenticator.require_unrevoked(call.caller)  # A read can wait for most of a minute.
                return found
            request = await self._without_keys(call, request)
            outcome = await call.ledger.once(call.origin.key, lambda: tool.run(call, request))
        except sqlite3.DatabaseError as error:
            raise self.journal.guard.refusal_for(error) from None
        return tool.answer(call, outcome)

    async def _without_keys(self, call: Call, request: Request) -> Request:
        """An author pastes what a test printed, and the journal would keep it for ever."""
        texts = {name: text for name in _prose_fields(type(request)) if (text := getattr(request, name))}
        if not texts:
            return request
        project = getattr(request, "project", None) or (getattr(request, "task_id", None) or "").partition("/")[0]
        keys = await self._known_keys.of(project or own_project(call.registry, call.caller))
        hidden = {name: clean for name, text in texts.items() if (clean := keys.hide_text(text)) != text}
        if hidden:
            call.notices.append(f"A secret of the person's was replaced by [hidden] in: {', '.join(hidden)}.")
        return replace(request, **hidden) if hidden else request

    def log_refusal(self, name: str, arguments: dict[str, Any], refusal: Refused) -> None:
        """Only names that the daemon knows are logged, since a wrong argument can hold anything, even a secret."""
        task_id = arguments.get("task_id") or arguments.get("from_task_id")
        known_id = task_id if isinstance(task_id, str) and self.journal.task(task_id) else None
        log.info("refused", task_id=known_id, tool=name if name in self._tools else None, error=refusal.code)


@cache
def _prose_fields(request_type: type[Request]) -> list[str]:
    return [name for name in request_type.__struct_fields__ if name in _PROSE]
