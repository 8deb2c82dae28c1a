"""How a tool is defined: its function gives the name, its docstring the description, its request the schema.

After `call` and `request`, it names the services that it needs as parameters. The toolbox passes them by their types.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, get_type_hints

from verdictd.actors.ledger import Outcome
from verdictd.daemon.mcp.views import compact_task
from verdictd.daemon.services.call import Call
from verdictd.protocol.commands import Request
from verdictd.protocol.identity import ActorKind

Audience = tuple[ActorKind, ...]
EVERYONE: Audience = ("agent", "reviewer", "user")
JUDGES: Audience = ("reviewer", "user")
PERSON_ONLY: Audience = ("user",)
UNLISTED: Audience = ()
"""For tools that only verdictd's own commands call."""

Answer = Callable[..., Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    request_type: type[Request]
    run: Callable[..., Awaitable[Any]]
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


def writes[Handler: Callable[..., Awaitable[Any]]](
    *, answer: Answer | None = answer_with_task, shown_to: Audience = EVERYONE, keeps_to_scope: bool = False
) -> Callable[[Handler], Handler]:
    def define(run: Handler) -> Handler:
        description = " ".join((run.__doc__ or "").split())
        name, request_type = run.__name__, get_type_hints(run)["request"]
        DEFINED[name] = Tool(name, description, request_type, run, answer, shown_to, keeps_to_scope)
        return run

    return define


reads = partial(writes, answer=None)
