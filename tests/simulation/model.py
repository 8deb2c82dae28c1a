"""What must hold of the journal, written from the promises. It shares no code with the rules."""

from dataclasses import dataclass, field
from datetime import timedelta

MAX_RETURNS = 2
MOVES = {
    ("DRAFT", "Delegated"): "DELEGATED",
    ("DRAFT", "Dropped"): "DROPPED",
    ("DELEGATED", "ReportSubmitted"): "REPORTED",
    ("DELEGATED", "Failed"): "FAILED",
    ("REPORTED", "Accepted"): "ACCEPTED",
    ("REPORTED", "ReworkRequested"): "REWORK",
    ("REPORTED", "Failed"): "FAILED",
    ("REWORK", "Delegated"): "DELEGATED",
    ("REWORK", "Failed"): "FAILED",
}
MOVING = {event for _, event in MOVES}


class Broken(Exception):
    """A promise was broken."""


class Injected(Exception):
    """A crash that the simulation caused."""


def require(holds, promise):
    if not holds:
        raise Broken(promise)


@dataclass
class ModelTask:
    status: str = "DRAFT"
    holder: str | None = None
    latest_holder: str | None = None
    latest_lease: str | None = None
    renews: bool = False
    taken_at: object = None
    expires_at: object = None
    authors: set = field(default_factory=set)
    blockers: set = field(default_factory=set)
    returns: int = 0
    round: int = 0
    criteria: int = 1
    is_judged: bool = False
    is_dismissed: bool = False
    is_offered: bool = False
    is_executors: bool = False
    landing: str | None = None


class Model:
    def __init__(self):
        self.tasks = {}
        self.keys = set()
        self.lease_shown = {}
        """By request key: the digest of the lease id that the request showed."""
        self.connected_since = {}
        self.honest_accepts = set()
        """The evidence of each accept that a reviewer really gave, of green work with no flag."""
        self.on_branch = set()
        self.instance = None
        """The latest instance of the recurring task."""

    def commit(self, records):
        key = records[0].key
        require(key is None or key not in self.keys, "a resent request takes effect once")
        self.keys.add(key)
        for record in records:
            if record.type == "TaskDrafted":
                task = self.tasks.setdefault(record.task_id, ModelTask(criteria=0))
                require(task.status == "DRAFT", "only a draft is drafted again")
                task.criteria += 1
                self._drafted(task, record)
            elif task := self.tasks.get(record.task_id):
                if check := getattr(self, f"on_{record.type}", None):
                    check(task, record, [other for other in records if other.task_id == record.task_id])
                if record.type in MOVING:
                    require((task.status, record.type) in MOVES, "only legal transitions")
                    task.status = MOVES[task.status, record.type]
                    task.holder = task.holder if record.type == "Delegated" else None

    def _drafted(self, task, record):
        event = record.event
        task.is_offered = event.ai_eligible and (
            record.actor.kind == "user" if event.is_offered_by_person is None else event.is_offered_by_person
        )
        if record.via == "timer":
            is_over = not self.instance or self.instance.status in ("ACCEPTED", "FAILED", "DROPPED")
            require(is_over, "a recurring task has one open instance")
        self.instance = task if event.recurring_id else self.instance

    def on_Landed(self, task, record, commit):
        require(task.landing not in (None, "landed"), "only an executor's accepted work lands, and once")
        require(record.task_id in self.on_branch, "a landing is on the branch")
        task.landing = "landed"

    def on_LandingChanged(self, task, record, commit):
        task.landing = record.event.landing

    def on_Delegated(self, task, record, commit):
        task.is_executors = record.event.branch is not None
        if not (lease := record.event.lease):
            return
        require(task.holder is None, "a task has at most one holder")
        require(all(self.tasks[each].status == "ACCEPTED" for each in task.blockers), "a blocked task is not taken")
        require(all(self.tasks[each].landing in (None, "landed") for each in task.blockers), "a blocker lands first")
        require(task.is_offered or not task.is_executors, "autopilot takes only what the person offered")
        task.holder = task.latest_holder = record.actor.id
        task.is_dismissed = False
        task.latest_lease, task.renews, task.taken_at = lease.lease_digest, lease.auto_renew, record.at
        task.expires_at = record.at + timedelta(seconds=lease.lease_seconds)
        if record.actor.kind != "user":
            task.authors.add(record.actor.id)

    def on_LeaseGranted(self, task, record, commit):
        require(task.status == "DELEGATED", "only legal transitions")
        self.on_Delegated(task, record, commit)

    def on_LeaseRenewed(self, task, record, commit):
        require(task.holder, "only a live lease is renewed")
        task.expires_at = record.event.expires_at

    def on_LeaseReleased(self, task, record, commit):
        task.holder = None

    def on_LeaseExpired(self, task, record, commit):
        require(task.holder and record.at >= task.expires_at, "a lease lasts until its deadline")
        is_there = self.connected_since.get(task.holder, record.at) < record.at
        is_recent = record.at - task.taken_at < timedelta(hours=8)
        require(not (task.renews and is_there and is_recent), "a holder that is working keeps its task")
        task.holder = None

    def on_ReportSubmitted(self, task, record, commit):
        if author := record.event.author:
            continued = next(each.event.to_task_id for each in commit if each.type == "TaskLinked")
            task.authors |= self.tasks[continued].authors | {author.id}
        else:
            shown = self.lease_shown.get(record.key)
            is_latest = shown == task.latest_lease if shown else record.actor.id == task.latest_holder
            require(is_latest, "only the latest holder reports")
            task.authors.add(record.actor.id)
        task.round, task.is_judged = task.round + 1, False

    def on_PersonAnswered(self, task, record, commit):
        task.is_dismissed = True

    def on_TaskAmended(self, task, record, commit):
        task.criteria += record.event.task_text is not None
        task.is_offered &= record.event.ai_eligible is not False

    def on_VerdictRecorded(self, task, record, commit):
        require(task.status == "REPORTED" and not task.is_judged, "one verdict a round")
        task.is_judged = record.event.held_for is None

    def on_Accepted(self, task, record, commit):
        actor, event = record.actor, record.event
        notes = [each.event.title for each in commit if each.type == "ArtifactRecorded"]
        require(notes == [f"acceptance: {record.task_id}"], "no acceptance without its note")
        task.landing = "owed" if task.is_executors and event.outcome != "done-by-user" else None
        is_unreviewed = actor.kind == "user" and event.outcome == "done-by-user"
        require(is_unreviewed or (actor.kind != "agent" and actor.id not in task.authors), "an author never accepts")
        if actor.kind == "daemon":
            require(event.evidence in self.honest_accepts, "only a reviewer's clean accept is an acceptance")
            about = f"{record.task_id} round {task.round} criteria {task.criteria} "
            require(event.evidence.startswith(about), "a verdict is about the work and criteria as they are now")

    def on_ReworkRequested(self, task, record, commit):
        task.returns += 1
        stops = {"Failed", "PersonNeeded"} <= {each.type for each in commit}
        require(stops == (task.returns >= MAX_RETURNS), "the second return closes the task and asks the person")

    def on_TaskLinked(self, task, record, commit):
        if record.event.kind == "blocks":
            require(not self._waits_for(record.task_id, record.event.to_task_id), "blockers form no cycle")
            self.tasks[record.event.to_task_id].blockers.add(record.task_id)

    def on_TaskUnlinked(self, task, record, commit):
        self.tasks[record.event.to_task_id].blockers.discard(record.task_id)

    def _waits_for(self, task_id, other_id):
        return task_id == other_id or any(self._waits_for(each, other_id) for each in self.tasks[task_id].blockers)

    def agrees_with(self, state):
        task = self.tasks[state.id]
        seen = (state.status, state.holding.lease and state.holding.lease.holder.id, state.review.returns)
        require(seen == (task.status, task.holder, task.returns), "the daemon's state is the model's")

    def is_settled(self, state):
        """With every client gone and every timer run out."""
        task = self.tasks[state.id]
        if task.status in ("ACCEPTED", "FAILED", "DROPPED") or state.needs_user:
            return task.holder is None and task.landing != "owed"
        if task.status == "REPORTED" or (state.project == "auto" and task.is_offered and state.is_ready):
            return False
        waited_for = [self.tasks[each] for each in task.blockers]
        blockers = {each.status for each in waited_for if each.status != "ACCEPTED" or each.landing == "stopped"}
        if blockers & {"FAILED", "DROPPED"} or not (task.status == "DRAFT" or task.is_dismissed or task.is_executors):
            return False
        return blockers == set() if state.is_ready else bool(blockers) or state.links.waits[0].kind == "continues"
