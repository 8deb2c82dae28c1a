"""One request: who makes it, and its ways to read the journal and to write to it."""

import hmac
import secrets
from dataclasses import dataclass, field
from functools import cached_property

from verdictd.actors.ledger import Ledger, Outcome
from verdictd.actors.supervisor import Supervisor
from verdictd.daemon.host.git.worktree import might_be_in_repository
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.rows import Projects
from verdictd.daemon.services.callers import Caller
from verdictd.protocol.commands import Command
from verdictd.protocol.identity import Origin
from verdictd.protocol.projects.alerts import unconfirmed
from verdictd.protocol.projects.registry import Project, Registry
from verdictd.protocol.refusals import Refused, no_such_task
from verdictd.protocol.tasks.task import Task


@dataclass
class Call:
    journal: Journal
    supervisor: Supervisor
    caller: Caller
    origin: Origin
    notices: list[str] = field(default_factory=list)
    """Hints that go into further text blocks, so that the first always parses."""

    @property
    def ledger(self) -> Ledger:
        return self.supervisor.ledger

    @property
    def registry(self) -> Registry:
        return self.supervisor.ledger.registry

    @cached_property
    def secret(self) -> str:
        """Derive a secret that is unique to this request. A resend gets the same, although it is never stored."""
        nonce = self.origin.key or secrets.token_hex()
        return hmac.new(self.caller.secret.encode(), nonce.encode(), "sha256").hexdigest()

    @property
    def lease_id(self) -> str:
        return self.secret[:32]

    def task(self, task_id: str) -> Task:
        if task := self.journal.task(task_id):
            self.supervisor.note_call(task_id, self.caller.actor.id)
            return task
        raise no_such_task(task_id)

    def scope(self, named: str | None) -> Projects:
        """Give the projects that a list covers: the one named, else all that the caller reaches."""
        return named or self.caller.projects

    def project_to_read(self, name: str) -> Project:
        """Give a project whose repository is about to be read or run for this caller."""
        project = self.registry.project(name)
        root = project.root_path
        if project.is_confirmed or not might_be_in_repository(root) or self.caller.works_in(root):
            return project
        raise Refused("forbidden", f"{unconfirmed(project)} Until then, nothing there is read or run for you.")

    async def ask(self, task_id: str, command: Command) -> Outcome:
        return await self.supervisor.ask(task_id, command, self.origin)
