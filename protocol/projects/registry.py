"""The small state that belongs to no task: projects, policies, tokens, sign-ins, recurring tasks and pauses."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol import events as ev
from verdictd.protocol.identity import Actor, require_person
from verdictd.protocol.ids import check_name
from verdictd.protocol.policy import LENIENT, PolicyInForce
from verdictd.protocol.refusals import Refused, no_such_project
from verdictd.protocol.runs import Pause

_BUILT_IN_POLICY = PolicyInForce(LENIENT, "lenient", 0)


class Project(Struct, frozen=True):
    name: str
    root_path: str
    cloud_workspace_id: str | None
    at: datetime
    is_confirmed: bool
    """The person registered it, or an agent that worked there did. Only then may any caller have its folder read."""


class Token(Struct, frozen=True):
    actor: Actor
    created_at: datetime
    projects: tuple[str, ...] = ()
    revoked_at: datetime | None = None


class Recurring(Struct, frozen=True):
    rule: ev.RecurringTaskSet
    author: Actor
    set_at: datetime


class Registry:
    def __init__(self) -> None:
        self.projects: dict[str, Project] = {}
        self.tokens: dict[str, Token] = {}
        self.token_ids_by_digest: dict[str, str] = {}
        self.hash_digest: str | None = None
        """Set once the person has chosen a passphrase."""
        self.passphrase_resets: list[datetime] = []
        self.signed_in_shells: set[str] = set()
        self.recurring: dict[str, Recurring] = {}
        self.pauses: dict[str, Pause] = {}
        self.paused_at: dict[str, datetime] = {}
        self.budget_renewed_at: dict[str, datetime] = {}
        self._policies: dict[str | None, PolicyInForce] = {}
        self._policy_count = 0

    def apply(self, record: ev.Record) -> None:
        match event := record.event:
            case ev.ProjectRegistered():
                known = self.projects.get(event.name)
                was_confirmed = known is not None and known.is_confirmed and known.root_path == event.root_path
                is_confirmed = was_confirmed or event.is_from_there or record.actor.is_user or record.via == "import"
                self.projects[event.name] = Project(
                    event.name, event.root_path, event.cloud_workspace_id, record.at, is_confirmed
                )
            case ev.PolicySet():
                self._policy_count += 1
                # The change may be the cure. If it is not, autopilot pauses again.
                if (pause := self.pauses.get(event.project or "")) and pause.reason != "person":
                    del self.pauses[event.project or ""]
                self._policies[event.project] = PolicyInForce(
                    event.policy, "project" if event.project else "default", self._policy_count, record.actor, record.at
                )
            case ev.DispatchPaused():
                self.pauses[event.project], self.paused_at[event.project] = event.pause, record.at
            case ev.DispatchResumed():
                if (pause := self.pauses.pop(event.project, None)) and pause.reason == "budget":
                    self.budget_renewed_at[event.project] = record.at
            case ev.TokenCreated():
                self.tokens[event.token_id] = Token(
                    Actor(event.token_id, event.role, event.label), record.at, event.projects
                )
                self.token_ids_by_digest[event.token_digest] = event.token_id
            case ev.TokenRevoked():
                self.tokens[event.token_id] = replace(self.tokens[event.token_id], revoked_at=record.at)
            case ev.PassphraseSet():
                self.hash_digest = event.hash_digest
                self.passphrase_resets += [record.at] if event.is_reset else []
                self.signed_in_shells.clear()
            case ev.SignedIn():
                self.signed_in_shells.add(event.shell_digest)
            case ev.SignedOut():
                self.signed_in_shells.discard(event.shell_digest)
            case ev.RecurringTaskSet():
                self.recurring[event.recurring_id] = Recurring(event, record.actor, record.at)
            case ev.RecurringTaskStopped():
                del self.recurring[event.recurring_id]

    def pause(self, project: str, now: datetime) -> Pause | None:
        pause = self.pauses.get(project)
        return pause if pause and (pause.until is None or now < pause.until) else None

    def is_revoked(self, actor_id: str) -> bool:
        return actor_id in self.tokens and self.tokens[actor_id].revoked_at is not None

    def project(self, name: str) -> Project:
        if name not in self.projects:
            raise no_such_project(name)
        return self.projects[name]

    def policy(self, project: str | None) -> PolicyInForce:
        """One whole document applies: the project's own, else the default, else the built-in one."""
        return self._policies.get(project) or self._policies.get(None) or _BUILT_IN_POLICY

    def project_containing(self, path: str) -> Project | None:
        around = (project for project in self.projects.values() if _is_within(path, project.root_path))
        return max(around, key=lambda project: len(project.root_path), default=None)

    def matching(self, path: str | None, name: str | None) -> list[Project]:
        projects = sorted(self.projects.values(), key=lambda project: -len(project.root_path))
        found = [project for project in projects if path and overlap(project.root_path, path)]
        if wanted := _bare(name or ""):
            found += [each for each in projects if wanted in _bare(each.name) or _bare(each.name) in wanted]
        return list(dict.fromkeys(found))

    def register(self, wanted: ev.ProjectRegistered, actor: Actor, *, force: bool) -> ev.ProjectRegistered:
        """Decide a registration. A workspace id of None keeps the old one, and an empty one removes it."""
        check_name("name", wanted.name)
        known = self.projects.get(wanted.name)
        if force:
            require_person(actor, "register a project with `force`")
        if known and known.root_path != wanted.root_path:
            require_person(actor, f"move {known.name} away from {known.root_path}")
        elif known:
            force = True  # Any clash was settled when it was first registered.
        for other in self.projects.values():
            is_alike = _bare(other.name) == _bare(wanted.name) or overlap(other.root_path, wanted.root_path)
            if is_alike and other is not known and not force:
                raise Refused(
                    "invalid_argument",
                    f"That clashes with the project {other.name} at {other.root_path}. "
                    "Use that project, or have the person register this one with `force`.",
                )
        if wanted.cloud_workspace_id is None and known:
            return replace(wanted, cloud_workspace_id=known.cloud_workspace_id)
        return replace(wanted, cloud_workspace_id=wanted.cloud_workspace_id or None)


def _bare(name: str) -> str:
    return name.lower().replace("-", "")


def overlap(one: str, other: str) -> bool:
    return _is_within(one, other) or _is_within(other, one)


def _is_within(path: str, folder: str) -> bool:
    """Compare paths as text, since every connection asks this of every project, and pathlib is slow."""
    return bool(path) and f"{path}/".startswith(f"{folder.rstrip('/')}/")
