"""The MCP server: the SDK speaks the protocol, and the toolbox does the work."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import anyio
import mcp_types as types
import msgspec
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from msgspec.structs import replace

from verdictd.actors.feed import REGISTRY
from verdictd.daemon import __version__
from verdictd.daemon.host.rpc.greeting import REQUEST_KEY
from verdictd.daemon.mcp import prompts
from verdictd.daemon.mcp.toolbox import Toolbox
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.limits import NAME_CHARS_MAX, SUBSCRIPTIONS_PER_CONNECTION_MAX
from verdictd.protocol.refusals import Refused

INSTRUCTIONS = """\
verdictd keeps "the author says it is done" apart from "someone else checked it". Work is done only when its task is \
ACCEPTED, and you cannot accept it yourself.

The loop:
1. resolve_project with your folder; register_project if it is new. get_policy shows the project's checks.
2. Before you edit: draft_task with criteria that a stranger can check, then delegate to take it. Or claim_task to \
take the next task that the person has offered. Each take gives a new lease_id, which a sub-agent needs.
3. Do the work in the git work tree. It need not be committed.
4. submit_report. The daemon snapshots the tree, runs the checks in a sandbox, and starts a reviewer that sees \
nothing of your session.
5. wait_for_task, again and again until the task is no longer in review, then follow its `advice`:
   ACCEPTED: done. REWORK: read the verdict's findings, delegate again, fix them, report again. \
FAILED, or needs_user set: stop, and tell the person what it says.

The second return closes the task as FAILED. If the work cannot be done, say so with mark_failed: that is the honest \
way out. If a check or a finding is wrong, pass `dispute` to submit_report. Never weaken a test to pass. \
A refusal has an `error` code and a `message` that says what to do next."""


class Peer:
    """One client of the server: who it is, or why it is nobody."""

    def __init__(self, toolbox: Toolbox, identity: Caller | Refused) -> None:
        self.toolbox, self._ledger = toolbox, toolbox.ledger
        self.subscriptions = 0
        self.session: ServerSession | None = None
        """Set by the handshake, in the era that has one."""
        self._identity = identity

    @contextmanager
    def attached(self) -> Iterator[None]:
        """While a caller is attached, its leases are renewed."""
        presence, identity = self.toolbox.supervisor.presence, self._identity
        with presence.connected(identity.actor.id) if isinstance(identity, Caller) else nullcontext():
            yield

    def caller(self, context: Context) -> Caller:
        caller = self._identity
        if isinstance(caller, Refused):
            raise Refused(caller.code, caller.problem, *caller.steps)
        self.toolbox.authenticator.require_unrevoked(caller)
        if not caller.actor.name:
            client = context.session.client_params
            caller.actor = replace(caller.actor, name=(client and client.client_info.name[:NAME_CHARS_MAX]) or "agent")
        return caller

    async def until_revoked(self) -> None:
        """Returns when its token is revoked, which for most callers is never."""
        caller, registry = self._identity, self._ledger.registry
        if not (isinstance(caller, Caller) and caller.actor.id in registry.tokens):
            return await anyio.sleep_forever()
        while not registry.is_revoked(caller.actor.id):
            await self._ledger.feed.wait_for_change(REGISTRY)
        return None

    async def follow_guidance(self, announce: Callable[[], Awaitable[None]], known: dict[str, str]) -> None:
        """Call `announce` whenever the descriptions of its tools change."""
        while True:
            if (current := self.guidance()) == known:
                await self._ledger.feed.wait_for_change(REGISTRY)
            else:
                known = current
                await announce()

    def guidance(self) -> dict[str, str]:
        return self.toolbox.guidance_for(self._identity) if isinstance(self._identity, Caller) else {}

    async def announce_tools(self) -> None:
        if self.session:
            await self.session.send_tool_list_changed()


Context = ServerRequestContext[Peer]


def build_server() -> Server[Peer]:
    server: Server[Peer] = Server(
        "verdictd",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
        on_subscriptions_listen=_listen,
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, _initialized)
    server.middleware.clear()  # Tracing, which nothing here exports, would cost each call time.
    return server


def _admitted(context: Context) -> Caller:
    try:
        return context.lifespan_context.caller(context)
    except Refused as refusal:
        raise _protocol_error(refusal) from None


def _protocol_error(refusal: Refused) -> MCPError:
    return MCPError(types.INVALID_REQUEST, refusal.message, {"error": refusal.code})


async def _initialized(context: Context, _: types.NotificationParams | None) -> None:
    context.lifespan_context.session = context.session


async def _listen(context: Context, params: types.SubscriptionsListenRequestParams) -> types.SubscriptionsListenResult:
    """Each subscription has a bus of its own, since only callers in the changed project are told."""
    peer, bus = context.lifespan_context, InMemorySubscriptionBus()
    _admitted(context)
    if peer.subscriptions >= SUBSCRIPTIONS_PER_CONNECTION_MAX:
        raise _protocol_error(Refused("busy", "This connection has too many subscriptions. Cancel one."))
    peer.subscriptions += 1
    try:
        async with anyio.create_task_group() as group:
            group.start_soon(peer.follow_guidance, lambda: bus.publish(ToolsListChanged()), peer.guidance())
            result = await ListenHandler(bus)(context, params)
            group.cancel_scope.cancel()
    finally:
        peer.subscriptions -= 1
    return result


async def _list_prompts(context: Context, _: types.PaginatedRequestParams | None) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=prompts.list_prompts())


async def _get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    return prompts.get_prompt(params.name, params.arguments or {})


async def _list_tools(context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    return types.ListToolsResult.model_validate(
        {"tools": context.lifespan_context.toolbox.tools_for(_admitted(context))}
    )


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
    peer, arguments = context.lifespan_context, params.arguments or {}
    key = (params.meta or {}).get(REQUEST_KEY)
    notices: list[str] = []
    try:
        caller = peer.caller(context)
        result = await peer.toolbox.call(caller, params.name, arguments, key=key, notices=notices)
    except Refused as refusal:
        peer.toolbox.log_refusal(params.name, arguments, refusal)
        return _result(refusal.as_json(), notices, is_error=True)
    return _result(result, notices, is_error=False)


def _result(body: Any, notices: list[str], *, is_error: bool) -> dict[str, Any]:
    """Make a `CallToolResult` in its wire form. The SDK would only turn a model back into this."""
    content = [{"type": "text", "text": text} for text in (msgspec.json.encode(body).decode(), *notices)]
    return {"content": content, "isError": is_error, "resultType": "complete"}
