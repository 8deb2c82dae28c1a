"""The two ways in which a holder ends its turn: a report, or giving up."""

from collections.abc import Sequence

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import Actor
from verdictd.protocol.refusals import DISPUTE_IT, GIVE_UP, Refused, Step
from verdictd.protocol.review.results import Pin
from verdictd.protocol.tasks.decision import Decision, require_text
from verdictd.protocol.tasks.leases import require_latest_holder, standing
from verdictd.protocol.tasks.task import Status, Task
from verdictd.protocol.tasks.transitions import require_transition


def may_report(task: Task, actor: Actor, lease_id: str | None) -> bool:
    """Say whether a report's work is worth pinning. `report` has the last word."""
    return task.status is Status.DELEGATED and standing(task, actor, lease_id) == "latest"


def require_own_tree(request: cmd.SubmitReport, workdir: str, others: Sequence[str]) -> None:
    """Refuses a report of a whole work tree in which other tasks were held meanwhile."""
    if others and not (request.commit or request.paths or request.dispute):
        problem = f"{', '.join(others)} was held in {workdir} meanwhile, so the tree mixes the work."
        raise Refused("shared_tree", problem, Step("say which is yours", passing=("commit", "paths")))


def report(decision: Decision, command: cmd.Report) -> None:
    task, request, pin = decision.task, command.request, command.pin
    if _keep_if_late(decision, request.lease_id, request.report):
        return
    require_transition(task, ev.ReportSubmitted, "reported")
    require_latest_holder(decision, request.lease_id)
    if command.pinned_from != task.updated_at:
        raise Refused(
            "busy",
            f"{task.id} changed while the work was being pinned.",
            Step("read it before you report again", "get_task"),
        )
    dispute = (request.dispute or "").strip() or None
    if pin and not dispute and (refusal := unchanged(task, pin, None if request.base else command.last_accepted)):
        raise refusal
    decision.emit(
        ev.ReportSubmitted(report=request.report, duration_minutes=request.duration_minutes, pin=pin, dispute=dispute)
    )
    if dispute:
        decision.emit(ev.PersonNeeded(reason="disputed", detail=f"The author disputes the review: {dispute}"))
    elif pin is None:
        detail = "The project is not a git repository, so there is no work to check."
        decision.emit(ev.PersonNeeded(reason="no_reviewer", detail=detail))


def unchanged(task: Task, pin: Pin, last_accepted: tuple[str, Pin] | None = None) -> Refused | None:
    """Gives the refusal for work in which there is nothing new to review."""
    if not task.criteria.expects_change:
        return None
    elsewhere, returned = Step("report work that is elsewhere", passing=("workdir", "commit")), task.work.pin
    if last_accepted and (last_accepted[1].base, last_accepted[1].tree) == (pin.base, pin.tree):
        both = Step("say that it did this task too", passing=("dispute",))
        problem = f"{pin.workdir} holds only the accepted work of {last_accepted[0]}."
        return Refused("empty_change", problem, elsewhere, both, GIVE_UP)
    if pin.is_empty:
        earlier = Step("include what you committed before you took the task", passing=("base",))
        problem = f"The work in {pin.workdir} equals the base {pin.base[:12]}."
        return Refused("empty_change", problem, elsewhere, earlier, GIVE_UP)
    # Under criteria that the person has changed since, the returned work may be right as it is.
    if returned and returned.tree == pin.tree and task.review.criteria_version == task.criteria.version:
        return Refused("empty_change", "This is the same work that was returned. Fix the findings.", DISPUTE_IT)
    return None


def give_up(decision: Decision, command: cmd.MarkFailed) -> None:
    task, is_user = decision.task, decision.actor.is_user
    require_text("reason", command.reason)
    if not is_user and _keep_if_late(decision, command.lease_id, command.reason):
        return
    require_transition(task, ev.Failed, "marked as failed")
    if not is_user:
        require_latest_holder(decision, command.lease_id)
    decision.emit(ev.Failed(command.reason))
    if not is_user:
        decision.emit(ev.PersonNeeded(reason="failed", detail=f"{decision.actor.name} gave up: {command.reason}"))


def _keep_if_late(decision: Decision, lease_id: str | None, text: str) -> bool:
    task = decision.task
    if standing(task, decision.actor, lease_id) != "earlier":
        return False
    decision.emit(ev.LateReportRefused())
    decision.emit(ev.ArtifactRecorded(project=task.project, kind="note", title=f"late report: {task.id}", body=text))
    return True
