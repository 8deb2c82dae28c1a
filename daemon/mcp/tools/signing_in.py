"""The person signs in a shell or a browser."""

from typing import Annotated, Any, Protocol

from anyio import to_thread
from msgspec import Meta

from verdictd.daemon.host import peers
from verdictd.daemon.host.home import Home
from verdictd.daemon.mcp.tool import UNLISTED, reads
from verdictd.daemon.services.call import Call
from verdictd.daemon.services.callers import Authenticator, Caller
from verdictd.daemon.services.passphrase import save_passphrase
from verdictd.protocol.commands import Request
from verdictd.protocol.events import SignedIn, SignedOut
from verdictd.protocol.identity import PERSON, Origin, require_person
from verdictd.protocol.refusals import Refused


class WithPassphrase(Request, frozen=True):
    passphrase: Annotated[str, Meta(max_length=1000)]


# These are defined as reads, since a resent call must prove itself again and not be given the first answer.


@reads(shown_to=UNLISTED)
async def choose_passphrase(
    call: Call, request: WithPassphrase, home: Home, authenticator: Authenticator
) -> dict[str, Any]:
    """Set the first passphrase, which retires user.token."""
    require_person(call.caller.actor, "choose the passphrase")
    async with call.ledger.registry_turn() as registry:
        if registry.hash_digest:
            raise Refused("forbidden", "A passphrase is set. Stop the daemon and run `verdictd login --reset`.")
        chosen = await to_thread.run_sync(save_passphrase, home.passphrase_hash, request.passphrase)
        await call.ledger.record(chosen, Origin(call.caller.actor, call.caller.via), project=None)
    call.caller.has_user_token = False  # This connection has just shown the passphrase.
    authenticator.remove_user_token()
    return {"is_set": True}


@reads(shown_to=UNLISTED)
async def sign_in(call: Call, request: WithPassphrase, authenticator: Authenticator) -> dict[str, Any]:
    """Make this connection the person's. If `is_remembered`, so are the later commands of the caller's shell."""
    caller = call.caller
    if caller.pid is None:
        problem = "A terminal signs in over the socket, on the daemon's machine. Elsewhere, use a token."
        raise Refused("forbidden", problem)
    shell = peers.shell_of(caller.pid)
    await authenticator.require_passphrase(request.passphrase, caller.pid)
    if shell:
        async with call.ledger.registry_turn():
            await call.ledger.record(SignedIn(shell), Origin(PERSON, caller.via), project=None)
    caller.actor = PERSON
    return {"is_remembered": shell is not None}


@reads(shown_to=UNLISTED)
async def sign_out(call: Call, request: Request) -> dict[str, Any]:
    """End the sign-in of the caller's shell."""
    shell = peers.shell_of(call.caller.pid) if call.caller.pid else None
    async with call.ledger.registry_turn() as registry:
        if shell is None or shell not in registry.signed_in_shells:
            return {"was_signed_in": False}
        await call.ledger.record(SignedOut(shell), Origin(PERSON, call.caller.via), project=None)
    return {"was_signed_in": True}


class BoardLinks(Protocol):
    async def links(self, person: Caller) -> dict[str, Any]: ...


@reads(shown_to=UNLISTED)
async def open_board(call: Call, request: Request, board: BoardLinks) -> dict[str, Any]:
    """Serve the board on loopback, and give a link that signs one browser in."""
    require_person(call.caller.actor, "open the board")
    return await board.links(call.caller)
