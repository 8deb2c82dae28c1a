"""How a tool is defined: its function gives the name, its docstring the description, its request the schema."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from verdictd.actors.ledger import Outcome
from verdictd.daemon.app import App
from verdictd.daemon.callers import Caller
from verdictd.daemon.mcp.views import compact_task
from verdictd.protocol.commands import Command, Request
from verdictd.protocol.identity import ActorKind, Origin
from verdictd.protocol.refusals import no_such_task
from verdictd.protocol.task import Task

Audience = tuple[ActorKind, ...]
EVERYONE: Audience = ("agent", "reviewer", "user")
JUDGES: Audience = ("reviewer", "user")
PERSON_ONLY: Audience = ("user",)
UNLISTED: Audience = ()
"""For tools that only verdictd's own commands call."""


@dataclass
class Call:
    app: App
    caller: Caller
    origin: Origin
    notices: list[str] = field(default_factory=list)
    """Hints that go into further text blocks, so that the first always parses."""

    @cached_property
    def secret(self) -> str:
        """Unique to this request. Derived rather than drawn, so a resend gets the same although it is never stored."""
        nonce = self.origin.key or secrets.token_hex()
        return hmac.new(self.caller.secret.encode(), nonce.encode(), "sha256").hexdigest()

    def task(self, task_id: str) -> Task:
        if task := self.app.journal.task(task_id):
            self.app.supervisor.note_call(task_id, self.caller.actor.id)
            return task
        raise no_such_task(task_id)

    async def ask(self, task_id: str, command: Command) -> Outcome:
        return await self.app.supervisor.ask(task_id, command, self.origin)


Answer = Callable[[Call, Outcome], Any]
Run = TypeVar("Run", bound=Callable[[Call, Any], Awaitable[Any]])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    request_type: type[Request]
    run: Callable[[Call, Any], Awaitable[Any]]
    answer: Answer | None
    """For a write: from its outcome to its reply. A resent request skips `run` and gets only this."""
    shown_to: Audience
    """Who sees it in `tools/list`. Who may use it is for the rules to say."""


DEFINED: dict[str, Tool] = {}


def answer_with_task(call: Call, outcome: Outcome) -> dict[str, Any]:
    assert outcome.task
    return compact_task(outcome.task)


def reads(*, shown_to: Audience = EVERYONE) -> Callable[[Run], Run]:
    return _define(None, shown_to)


def writes(*, answer: Answer = answer_with_task, shown_to: Audience = EVERYONE) -> Callable[[Run], Run]:
    return _define(answer, shown_to)


def _define(answer: Answer | None, shown_to: Audience) -> Callable[[Run], Run]:
    def define(run: Run) -> Run:
        description = " ".join((run.__doc__ or "").split())
        DEFINED[run.__name__] = Tool(run.__name__, description, get_type_hints(run)["request"], run, answer, shown_to)
        return run

    return define
