"""Starts an actor for a task when it gets a message, and forgets it when it retires."""

from collections.abc import Callable

import anyio
import structlog
from anyio.abc import TaskGroup

from verdictd.actors.ledger import Ledger, Outcome
from verdictd.actors.presence import Presence
from verdictd.actors.task_actor import Message, TaskActor, unwrap
from verdictd.protocol.commands import Command, LinkTasks
from verdictd.protocol.identity import TIMER, Origin
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import NeedsOthers

_REDELIVERY_S_MAX = 30
_TRIES_MAX = 4
log = structlog.get_logger()


class Supervisor:
    def __init__(self, ledger: Ledger, group: TaskGroup) -> None:
        self.ledger = ledger
        self.presence = Presence()
        self._group = group
        self._actors: dict[str, TaskActor] = {}
        # Only one command at a time holds several actors, so none can wait for another in a ring.
        self._multi_task_turn = anyio.Lock()

    def resume(self) -> None:
        """Set the timers that were running when the daemon last stopped."""
        for task_id in self.ledger.store.active_task_ids():
            self._actor(task_id)

    def note_call(self, task_id: str, actor_id: str) -> None:
        """Any call by its holder about a task shows that the holder is still at work on it."""
        actor = self._actors.get(task_id)
        if actor and actor.task and actor.task.holding.lease and actor.task.holding.lease.holder.id == actor_id:
            actor.last_call_at = self.ledger.clock.now()

    async def ask(self, task_id: str, command: Command, origin: Origin) -> Outcome:
        """Have a task's actor carry out a command. When this returns, its events are on disk."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        try:
            if actor := self._actors.get(task_id):
                actor.post(message := Message(command, origin))
                outcome = await message.outcome()
            else:
                outcome = await self._take_first_turn(task_id, command, origin)
        except NeedsOthers as need:
            async with self._multi_task_turn:
                outcome = await self._ask_across([task_id, *need.task_ids], command, origin)
        self.note_call(task_id, origin.actor.id)
        return outcome

    async def _take_first_turn(self, task_id: str, command: Command, origin: Origin) -> Outcome:
        """A new actor's first command runs on its caller's coroutine, since most actors retire right after it."""
        actor = self._actors[task_id] = TaskActor(task_id, self.ledger, self.presence)
        try:
            return unwrap(await actor.execute(command, origin))
        finally:
            if actor.has_work:
                self._group.start_soon(self._run, actor)
            else:
                del self._actors[task_id]

    async def record_result(
        self, task_id: str, command: Command, origin: Origin, breakdown: Callable[[str], Command]
    ) -> Outcome:
        """Keep a run's result until the journal takes it, since it is worth minutes and tokens.

        A result that fails by itself, and not for the disk, is recorded as a breakdown. Those end in the inbox.
        """
        delay_s, tries_left = 1, _TRIES_MAX
        while True:
            try:
                return await self.ask(task_id, command, origin)
            except Exception as error:
                log.warning("result_not_recorded", task_id=task_id, error=type(error).__name__, retry_in_s=delay_s)
                if getattr(error, "code", None) != "storage" and not (tries_left := tries_left - 1):
                    command = breakdown(f"Its result could not be recorded: {ascii(error)[:500]}")
            await anyio.sleep(delay_s)
            delay_s = min(2 * delay_s, _REDELIVERY_S_MAX)

    async def _ask_across(self, task_ids: list[str], command: Command, origin: Origin) -> Outcome:
        """Borrow the turn of each actor that the command touches, and commit for all of them at once."""
        self._refuse_cycle(command)
        borrowed: dict[str, TaskActor] = {}
        returned = anyio.Event()
        wanted = task_ids
        try:
            while True:
                for task_id in dict.fromkeys(wanted):
                    loan = Message(None, TIMER, returned)
                    borrowed[task_id] = self._actor(task_id)
                    borrowed[task_id].post(loan)
                    await loan.outcome()
                try:
                    return await self.ledger.execute(task_ids[0], borrowed, command, origin)
                except NeedsOthers as need:
                    wanted = need.task_ids
        finally:
            returned.set()

    def _refuse_cycle(self, command: Command) -> None:
        """Refuse a link that closes a cycle. No race can hide one, since links change one at a time."""
        if isinstance(command, LinkTasks) and command.kind == "blocks":
            blocker, blocked = command.from_task_id, command.to_task_id
            if self.ledger.store.blocks_transitively(blocked, blocker):
                problem = f"{blocked} already blocks {blocker}, so this would make a cycle. Link them as `relates`."
                raise Refused("invalid_argument", problem)

    def _actor(self, task_id: str) -> TaskActor:
        if task_id not in self._actors:
            self._actors[task_id] = TaskActor(task_id, self.ledger, self.presence)
            self._group.start_soon(self._run, self._actors[task_id])
        return self._actors[task_id]

    async def _run(self, actor: TaskActor) -> None:
        try:
            await actor.run()
        except Exception:
            log.exception("actor_lost", task_id=actor.task_id)
        finally:
            del self._actors[actor.task_id]
