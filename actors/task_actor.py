"""One task's actor: it takes one message at a time from its mailbox, and keeps the task's timer."""

import math
from collections import deque
from datetime import datetime, timedelta

import anyio
import structlog

from verdictd.actors.ledger import Ledger, Outcome
from verdictd.actors.presence import Presence
from verdictd.protocol.commands import Command, Tick
from verdictd.protocol.identity import TIMER, Origin
from verdictd.protocol.limits import MAILBOX_SIZE_MAX
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import NeedsOthers
from verdictd.protocol.tasks.leases import next_tick_at
from verdictd.protocol.tasks.task import Task

_TICK_RETRY = timedelta(seconds=5)
log = structlog.get_logger()


class Message:
    """A command to carry out, or with none, a request to lend the actor's turn until `returned` is set."""

    __slots__ = ("command", "origin", "result", "returned", "settled")

    def __init__(self, command: Command | None, origin: Origin, returned: anyio.Event | None = None) -> None:
        self.command = command
        self.origin = origin
        self.returned = returned
        self.settled = anyio.Event()
        self.result: Outcome | Exception = Outcome(())

    async def outcome(self) -> Outcome:
        # A caller that left early could resend before this took effect, and so count twice.
        with anyio.CancelScope(shield=True):
            await self.settled.wait()
        return unwrap(self.result)


def unwrap(result: Outcome | Exception) -> Outcome:
    if isinstance(result, Exception):
        raise result
    return result


class TaskActor:
    def __init__(self, task_id: str, ledger: Ledger, presence: Presence) -> None:
        self.task_id = task_id
        self.task: Task | None = ledger.store.task(task_id)
        self.last_call_at = ledger.clock.now()
        self._ledger = ledger
        self._presence = presence
        self._mailbox: deque[Message] = deque()
        self._mail_arrived: anyio.Event | None = None
        self._tick_at: datetime | None = None

    @property
    def has_work(self) -> bool:
        return bool(self._mailbox or (self.task and self.task.is_active))

    def post(self, message: Message) -> None:
        # The daemon's own messages are few, and must get through a flood.
        if len(self._mailbox) >= MAILBOX_SIZE_MAX and message.origin.actor.kind != "daemon":
            raise Refused("busy", f"Too many calls are waiting on {self.task_id}. Call again in a moment.")
        self._mailbox.append(message)
        if self._mail_arrived:
            self._mail_arrived.set()

    async def run(self) -> None:
        """Work until there is neither mail nor a timer. Nothing is awaited after that is found, so no mail is lost."""
        self._set_timer()
        try:
            while self._mailbox or self._tick_at:
                if self._tick_at and self._tick_at <= self._ledger.clock.now():
                    await self._tick()
                elif self._mailbox:
                    await self._handle(self._mailbox.popleft())
                else:
                    await self._wait_for_mail_or_timer()
        finally:
            for message in self._mailbox:
                message.result = Refused("busy", "The daemon is stopping. Call again once it is back.")
                message.settled.set()

    async def _wait_for_mail_or_timer(self) -> None:
        delay_s = (self._tick_at - self._ledger.clock.now()).total_seconds() if self._tick_at else math.inf
        self._mail_arrived = anyio.Event()
        with anyio.move_on_after(delay_s):
            await self._mail_arrived.wait()

    async def _handle(self, message: Message) -> None:
        before = self.task
        if message.command:
            message.result = await self.execute(message.command, message.origin)
        message.settled.set()
        if message.returned:
            await message.returned.wait()
        if self.task is not before:
            self._set_timer()

    async def _tick(self) -> None:
        clock, lease = self._ledger.clock, self.task.holding.lease if self.task else None
        tick = Tick(
            holder_is_connected=lease is not None and lease.holder.id in self._presence,
            last_call_at=self.last_call_at,
            awake_since=clock.awake_since(),
        )
        if isinstance(await self.execute(tick, TIMER), Exception):
            self._tick_at = clock.now() + _TICK_RETRY
        else:
            self._set_timer()

    def _set_timer(self) -> None:
        self._tick_at = next_tick_at(self.task, self._ledger.clock.now()) if self.task else None

    async def execute(self, command: Command, origin: Origin) -> Outcome | Exception:
        try:
            return await self._ledger.execute(self.task_id, {self.task_id: self}, command, origin)
        except (Refused, NeedsOthers) as answer:
            return answer
        except Exception as crash:
            # The restart boundary: this command fails, and the actor goes on from what the journal holds.
            log.exception("actor_crashed", task_id=self.task_id, command=type(command).__name__)
            self.task = self._ledger.store.task(self.task_id)
            return crash
