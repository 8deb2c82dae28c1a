"""Appending Actari's history to ours. Each event is keyed by its origin, so a second run adds only what is new."""

import os
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.journal.adrs import record_enactments
from verdictd.daemon.journal.projections import links
from verdictd.daemon.journal.projections.registry import records as registry_records
from verdictd.daemon.transfer.actari.policies import policies_in
from verdictd.daemon.transfer.actari.source import Row
from verdictd.daemon.transfer.checked import BAD_EVENT, Appender, appending
from verdictd.protocol import events as ev
from verdictd.protocol.identity import Actor, Origin, digest
from verdictd.protocol.ids import GENERAL
from verdictd.protocol.tasks.decision import Decision, NeedsOthers
from verdictd.protocol.tasks.history import ImpossibleHistory, check_next
from verdictd.protocol.tasks.links import add_link, tell_dependents
from verdictd.protocol.tasks.notes import is_reserved_title
from verdictd.protocol.tasks.transitions import STATUS_EVENTS

# Actari records no authors, and only agents write to it.
ACTARI = Actor("actari", "agent", "Actari")
_DRAFTER = Actor("actari", "daemon", "Actari")
"""Any agent may take an agent's draft. An imported one waits until the person marks it eligible."""
_NUMBERED = {"ArtifactRecorded": "artifacts", "IncidentRecorded": "incidents"}
_NOTES_MAX = 20
_UNJUDGED = "It was reported in Actari and not judged there. No work is pinned, so no review can run."
_CHANGED_HERE = (
    "SELECT 1 FROM events WHERE task_id = ? AND via != 'import' "
    f"AND type IN {('TaskAmended', 'LeaseGranted', *(event.__name__ for event in STATUS_EVENTS))}"
)


def import_actari(home: Home, source: Path, rows: Iterable[Row], *, renumber: bool) -> list[str]:
    """Import the rows, and give the lines to tell the person."""
    policy_file = Path(os.environ.get("ACTARI_POLICY_CONFIG") or source.with_name("policy.json"))
    with appending(home) as journal:
        importer, taken, start = _Importer(journal, renumber), 0, journal.seq
        for row in rows:
            try:
                taken += importer.take(row)
            except (*BAD_EVENT, msgspec.DecodeError) as error:
                raise SetupError(f"{source}, event {row.seq} ({row.type}): {error}") from None
        policies = importer.take_policies(policy_file)
        importer.ask_about_reported()
        journal.flush()
        record_enactments(journal.db, start)
        return [f"Imported {taken} new events and {policies} policies from {source}.", *importer.notes]


class _Importer:
    def __init__(self, journal: Appender, renumber: bool) -> None:
        self._journal, self._db, self._renumber = journal, journal.db, renumber
        self._was_empty = journal.seq == 0
        self._ids_there: Counter[str] = Counter()
        self._ids_here = {
            kind: self._db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for kind, table in _NUMBERED.items()
        }
        set_here = [record.event for record in registry_records(self._db) if record.via != "import"]
        self._own_projects = {event.name for event in set_here if isinstance(event, ev.ProjectRegistered)}
        self._own_policies = {event.project for event in set_here if isinstance(event, ev.PolicySet)}
        self.notes: dict[str, None] = {}

    def take(self, row: Row) -> bool:
        """Say whether the event was added."""
        self._ids_there[row.type] += 1
        at = row.time
        actor = _DRAFTER if row.type == "TaskDrafted" else ACTARI
        origin = Origin(actor, "import", f"actari {digest(f'{row.seq} {row.type} {at} {row.task_id}')}")
        if self._exists("SELECT 1 FROM events WHERE request_key = ?", origin.key):
            return False
        if row.type in _NUMBERED:
            self._keep_id(row.type)
        match event := row.event:
            case ev.TaskEvent():
                return self._take_task_event(row.task_id, event, origin, at)
            case ev.ProjectRegistered() if event.name in self._own_projects:
                self._note(f"The project {event.name} stays as it was registered here.")
                return False
            case ev.ProjectRegistered():
                known, bound = self._journal.registry.projects.get(event.name), event.cloud_workspace_id
                bound = known.cloud_workspace_id if known and bound is None else bound or None
                self._record(GENERAL, replace(event, cloud_workspace_id=bound), origin, at, event.name)
            case ev.ArtifactRecorded() if is_reserved_title(event.title):
                # Here that title means that the daemon recorded the verdict.
                self._record(row.task_id, replace(event, title=f"imported {event.title}"), origin, at, event.project)
            case _:
                self._record(row.task_id, event, origin, at, getattr(event, "project", None))
        return True

    def take_policies(self, path: Path) -> int:
        registry, taken = self._journal.registry, 0
        for project, theirs in policies_in(path, registry.projects):
            in_force = registry.policy(project)
            # Actari knows nothing of reviews, so it takes away no check.
            policy = replace(theirs, review=in_force.policy.review)
            if project in self._own_policies:
                self._note(f"The policy for {project or 'all projects'} stays as it was set here.")
            elif (policy, "project" if project else "default") != (in_force.policy, in_force.source):
                event = ev.PolicySet(policy=policy, project=project)
                self._record(GENERAL, event, Origin(ACTARI, "import"), datetime.now(UTC), project)
                taken += 1
        return taken

    def ask_about_reported(self) -> None:
        self._journal.flush()
        query = """SELECT id FROM tasks WHERE status = 'REPORTED' AND json_extract(state, '$.inbox') IS NULL
                   AND json_extract(state, '$.work.reported_by.id') = ? ORDER BY number"""
        task_ids = self._db.execute(query, [ACTARI.id]).fetchall()
        for (task_id,) in task_ids:
            needed = ev.PersonNeeded(reason="no_reviewer", detail=_UNJUDGED)
            self._record(task_id, needed, Origin(ACTARI, "import"), datetime.now(UTC), None)
        if task_ids:
            self.notes[f"{len(task_ids)} reported task(s) wait in your inbox for a verdict."] = None

    def _take_task_event(self, task_id: str, event: ev.TaskEvent, origin: Origin, at: datetime) -> bool:
        before = self._journal.task(task_id)
        if before and before.created_by != _DRAFTER:
            raise ImpossibleHistory(f"another task here has the id {task_id}. Import into a new VERDICTD_HOME")
        if self._exists(_CHANGED_HERE, task_id):
            self._note(f"{task_id} has gone on here, so its later steps in Actari were left out.")
            return False
        check_next(task_id, event, self._journal.task, self._journal.registry)
        if isinstance(event, ev.TaskLinked) and event.kind == "blocks":
            self._journal.flush()
            if links.blocks_transitively(self._db, event.to_task_id, task_id):
                self._note(f"{task_id} blocks {event.to_task_id} in a cycle, so that link became `relates`.")
                event = replace(event, kind="relates")
        tasks = {task_id: before}
        while True:
            decision = Decision(task_id, tasks, origin, at, self._journal.registry)
            try:
                _decide(decision, event)
            except NeedsOthers as need:
                tasks |= {other: self._journal.task(other) for other in need.task_ids}
            else:
                for record in decision.records:
                    self._append(record)
                return True

    def _keep_id(self, kind: str) -> None:
        self._ids_here[kind] += 1
        if shift := self._ids_here[kind] - self._ids_there[kind]:
            if not self._renumber:
                raise ImpossibleHistory(
                    f"its id {self._ids_there[kind]} is taken here, and texts may quote it. "
                    f"Import into a new VERDICTD_HOME, or pass --renumber to give the {_NUMBERED[kind]} new ids"
                )
            self._note(f"The ids of the new {_NUMBERED[kind]} differ from Actari's by {shift:+}.")

    def _record(self, task_id: str, event: ev.Event, origin: Origin, at: datetime, project: str | None) -> None:
        task, prefix = self._journal.task(task_id), task_id.partition("/")[0]
        implied = task.project if task else prefix if prefix in self._journal.registry.projects else None
        record = ev.Record.of(event, origin, at, task_id)
        record.project, record.title = project or implied, task.title if task else None
        self._append(record)

    def _append(self, record: ev.Record) -> None:
        record.seq = self._journal.seq + 1
        self._journal.add(record)

    def _exists(self, query: str, value: str | None) -> bool:
        return not self._was_empty and bool(self._db.execute(query, [value]).fetchall())

    def _note(self, text: str) -> None:
        self.notes[text if len(self.notes) < _NOTES_MAX or text in self.notes else "There is more of the kind."] = None


def _decide(decision: Decision, event: ev.TaskEvent) -> None:
    """Links go through our rules, since here a blocker does block."""
    before = decision.tasks[decision.task_id]
    if isinstance(event, ev.TaskLinked):
        add_link(decision, decision.task_id, event.to_task_id, event.kind)
    else:
        decision.emit(event)
        if before:
            tell_dependents(decision, before)
