"""Tokens. Only a digest of each is stored."""

from typing import Annotated, Any, Literal

import anyio
from msgspec import Meta

from verdictd.actors.ledger import Outcome
from verdictd.daemon.host.ownership import TOKEN_PREFIX
from verdictd.daemon.mcp.replies import Paged, page
from verdictd.daemon.mcp.tool import PERSON_ONLY, reads, writes
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.taking import end_leases
from verdictd.protocol.commands import Request
from verdictd.protocol.events import TokenCreated, TokenRevoked
from verdictd.protocol.identity import Origin, digest, require_person
from verdictd.protocol.projects.registry import Token
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.tasks.decision import require_text


class CreateToken(Request, frozen=True):
    label: Annotated[str, Meta(description="the name that history shows; it need not be unique")]
    role: Literal["agent", "reviewer", "user"] = "agent"
    projects: Annotated[tuple[str, ...], Meta(max_length=100, description="it reaches only these; default all")] = ()


class RevokeToken(Request, frozen=True):
    token_id: str


def _view(token: Token) -> dict[str, Any]:
    return {
        "token_id": token.actor.id,
        "label": token.actor.name,
        "role": token.actor.kind,
        "projects": token.projects,
        "created_at": token.created_at,
        "revoked_at": token.revoked_at,
    }


def _answer_with_token(call: Call, outcome: Outcome) -> dict[str, Any]:
    event = outcome.records[0].event
    assert isinstance(event, TokenCreated | TokenRevoked)
    secret = {"token": TOKEN_PREFIX + call.secret} if isinstance(event, TokenCreated) else {}
    return _view(call.registry.tokens[event.token_id]) | secret


@writes(answer=_answer_with_token, shown_to=PERSON_ONLY)
async def create_token(call: Call, request: CreateToken) -> Outcome:
    """Make a token, to be set as VERDICTD_TOKEN. The result is the only place that shows it."""
    require_person(call.caller.actor, "create a token")
    async with call.ledger.registry_turn() as registry:
        created = TokenCreated(
            token_id=f"token-{len(registry.tokens) + 1}",
            token_digest=digest(TOKEN_PREFIX + call.secret),
            role=request.role,
            label=require_text("label", request.label).strip(),
            projects=tuple(dict.fromkeys(registry.project(name).name for name in request.projects)),
        )
        return await call.ledger.record(created, call.origin, project=None)


@reads(shown_to=PERSON_ONLY)
async def list_tokens(call: Call, request: Paged) -> dict[str, Any]:
    """List the tokens, revoked ones included, oldest first."""
    require_person(call.caller.actor, "list the tokens")
    numbered = list(enumerate(call.registry.tokens.values(), 1))[request.numeric_cursor :]
    return page(((number, _view(token)) for number, token in numbered), request.size)


@writes(answer=_answer_with_token, shown_to=PERSON_ONLY)
async def revoke_token(call: Call, request: RevokeToken) -> Outcome:
    """Revoke a token for good. Its leases and its open connections end, and history keeps its name."""
    require_person(call.caller.actor, "revoke a token")
    token_id = request.token_id
    async with call.ledger.registry_turn() as registry:
        if token_id not in registry.tokens:
            # Not quoted: it may be the token itself.
            raise Refused("not_found", "No token has that id, such as token-1.", Step("see the ids", "list_tokens"))
        if registry.is_revoked(token_id):
            raise Refused("bad_transition", f"{token_id} is revoked already. Nothing is left to do.")
        outcome = await call.ledger.record(TokenRevoked(token_id), call.origin, project=None)
    with anyio.CancelScope(shield=True):
        await end_leases(call.supervisor, call.journal, token_id, Origin(call.caller.actor, call.caller.via))
    return outcome
