"""What simulated clients ask for: mostly the next sensible step, and often any step at all."""

from tests.support.memory import REVIEWER, USER, draft_command, report_command, take_command
from verdictd.protocol import commands as cmd
from verdictd.protocol.identity import Actor, Origin

AGENTS = [Origin(Actor(f"agent-{number}", "agent", "agent"), "mcp") for number in range(4)]
CALLERS = [*AGENTS, REVIEWER, USER]

_SENSIBLE = {
    "DRAFT": ["take"] * 10 + ["link", "link", "drop"],
    "DELEGATED": ["report"] * 6 + ["take", "take", "renew", "release"],
    "REPORTED": ["accept", "rework", "amend", "amend", "retry", "link"],
    "REWORK": ["take"],
    "FAILED": ["resolve"],
    "ACCEPTED": ["resolve"],
}
_ANY = [
    "draft",
    "take",
    "report",
    "renew",
    "release",
    "accept",
    "rework",
    "fail",
    "drop",
    "amend",
    "retry",
    "resolve",
    "link",
]
_PERSONS = ("amend", "retry", "resolve", "drop")


class Clients:
    def __init__(self, random, store):
        self._random, self._store = random, store
        self._leases = {}
        self._count = 0

    def next_request(self):
        """(caller, task id, command, the lease id that it shows)"""
        random, self._count = self._random, self._count + 1
        tasks = list(self._store.tasks.values())
        live = [task for task in tasks if not task.is_closed or task.needs_user]
        if len(live) < 5:
            project, caller = random.choice(
                [("app", random.choice(CALLERS))] * 2 + [("auto", random.choice([USER] * 4 + AGENTS[:1]))]
            )
            return caller, f"{project}/{self._count}", draft_command(project=project), None
        is_sensible = random.random() < 0.8
        task = random.choice(live if is_sensible or random.random() < 0.5 else tasks)
        step = random.choice(_SENSIBLE[task.status] if is_sensible else _ANY)
        step = "resolve" if is_sensible and task.inbox and random.random() < 0.3 else step
        caller, lease_id = random.choice(CALLERS), None
        if is_sensible and step in _PERSONS:
            caller = USER
        elif step in ("report", "renew", "release", "fail") and (leases := self._leases.get(task.id)):
            holder, lease = random.choice(leases[-3:])
            caller, lease_id = random.choice([(holder, None), (holder, lease), (caller, lease), (caller, None)])
            if task.holding.lease and is_sensible and random.random() < 0.6:
                caller, lease_id = Origin(task.holding.lease.holder, "mcp"), None
        return caller, task.id, self._command(step, task, caller, lease_id, random.choice(live).id), lease_id

    def _command(self, step, task, caller, lease_id, other_id):
        random = self._random
        if step == "take":
            self._leases.setdefault(task.id, []).append((caller, lease := f"lease-{self._count}"))
            return take_command(lease, random.choice([1, 20, 200, 900]), random.random() < 0.6)
        action = random.choice(["continue", "recheck", "dismiss"])
        return {
            "draft": draft_command(),
            "report": report_command(task, lease_id=lease_id, dispute=random.choice([None] * 15 + ["wrong"])),
            "renew": cmd.RenewLease(task.id, lease_id=lease_id),
            "release": cmd.ReleaseTask(task.id, lease_id=lease_id),
            "accept": cmd.Accept(task.id, outcome=random.choice(["accepted"] * 3 + ["done-by-user"])),
            "rework": cmd.RequestRework(task.id, "why"),
            "fail": cmd.MarkFailed(task.id, "why", lease_id),
            "drop": cmd.DropTask(task.id, "why"),
            "amend": cmd.Amend(cmd.AmendTask(task.id, task_text=f"Text {self._count}")),
            "retry": cmd.RetryReview(task.id),
            "resolve": cmd.Resolve(cmd.ResolveTask(task.id, action), f"{task.project}/{self._count}", "Text", "Done."),
            "link": cmd.LinkTasks(task.id, other_id, random.choice(["blocks", "blocks", "continues"])),
        }[step]
