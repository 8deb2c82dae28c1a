"""How a tool is defined: its function gives the name, its docstring the description, its request the schema."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.git.worktree import might_be_in_repository
from verdictd.daemon.journal.rows import Projects
from verdictd.daemon.main.wiring import App
from verdictd.daemon.mcp.views import compact_task
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.commands import Command, Request
from verdictd.protocol.identity import ActorKind, Origin
from verdictd.protocol.projects.alerts import unconfirmed
from verdictd.protocol.projects.registry import Project
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.task import Task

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

    def scope(self, named: str | None) -> Projects:
        """The projects that a list covers: the one named, else all that the caller reaches."""
        return named or self.caller.projects

    def project_to_read(self, name: str) -> Project:
        """A project whose repository is about to be read or run for this caller."""
        project = self.app.registry.project(name)
        root = project.root_path
        if project.is_confirmed or not might_be_in_repository(root) or self.caller.works_in(root):
            return project
        raise Refused("forbidden", f"{unconfirmed(project)} Until then, nothing there is read or run for you.")

    async def ask(self, task_id: str, command: Command) -> Outcome:
        return await self.app.supervisor.ask(task_id, command, self.origin)


Answer = Callable[[Call, Outcome], Any]
Handler = TypeVar("Handler", bound=Callable[[Call, Any], Awaitable[Any]])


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
    keeps_to_scope: bool
    """It holds to the caller's projects by itself. A limited token can call any other only by naming one of them."""


DEFINED: dict[str, Tool] = {}


def answer_with_task(call: Call, outcome: Outcome) -> dict[str, Any]:
    assert outcome.task
    return compact_task(outcome.task)


def reads(*, shown_to: Audience = EVERYONE, keeps_to_scope: bool = False) -> Callable[[Handler], Handler]:
    return _define(None, shown_to, keeps_to_scope)


def writes(
    *, answer: Answer = answer_with_task, shown_to: Audience = EVERYONE, keeps_to_scope: bool = False
) -> Callable[[Handler], Handler]:
    return _define(answer, shown_to, keeps_to_scope)


def _define(answer: Answer | None, shown_to: Audience, keeps_to_scope: bool) -> Callable[[Handler], Handler]:
    def define(run: Handler) -> Handler:
        description = " ".join((run.__doc__ or "").split())
        name, request_type = run.__name__, get_type_hints(run)["request"]
        DEFINED[name] = Tool(name, description, request_type, run, answer, shown_to, keeps_to_scope)
        return run

    return define
