"""The two ways in which a holder ends its turn: a report, or giving up."""

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.identity import Actor
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.results import Pin
from verdictd.protocol.tasks.decision import Decision, require_text
from verdictd.protocol.tasks.leases import require_latest_holder, standing
from verdictd.protocol.tasks.task import Status, Task
from verdictd.protocol.tasks.transitions import require_transition


def may_report(task: Task, actor: Actor, lease_id: str | None) -> bool:
    """Whether a report's work is worth pinning. `report` has the last word."""
    return task.status is Status.DELEGATED and standing(task, actor, lease_id) == "latest"


def report(decision: Decision, command: cmd.Report) -> None:
    task, request, pin = decision.task, command.request, command.pin
    if _keep_if_late(decision, request.lease_id, request.report):
        return
    require_transition(task, ev.ReportSubmitted, "reported")
    require_latest_holder(decision, request.lease_id)
    if command.pinned_from != task.updated_at:
        raise Refused(
            "busy", f"{task.id} changed while the work was being pinned. Read it with get_task, then report again."
        )
    dispute = (request.dispute or "").strip() or None
    if pin and not dispute and (refusal := unchanged(task, pin)):
        raise refusal
    decision.emit(
        ev.ReportSubmitted(report=request.report, duration_minutes=request.duration_minutes, pin=pin, dispute=dispute)
    )
    if dispute:
        decision.emit(ev.PersonNeeded(reason="disputed", detail=f"The author disputes the review: {dispute}"))
    elif pin is None:
        detail = "The project is not a git repository, so there is no work to check."
        decision.emit(ev.PersonNeeded(reason="no_reviewer", detail=detail))


def unchanged(task: Task, pin: Pin) -> Refused | None:
    """The refusal for work in which there is nothing new to review."""
    if not task.expects_change:
        return None
    if pin.is_empty:
        return Refused(
            "empty_change",
            f"The work in {pin.workdir} equals the base {pin.base[:12]}. "
            "If it is elsewhere, pass `workdir` or `commit`; "
            "if you committed it before taking the task, pass an earlier `base`; "
            "if it cannot be done, call mark_failed.",
        )
    # Under criteria that the person has changed since, the returned work may be right as it is.
    if task.pin and task.pin.tree == pin.tree and task.reviewed_criteria_version == task.criteria_version:
        return Refused(
            "empty_change",
            "This is the same work that was returned. Fix the findings, or pass `dispute` to say why they are wrong.",
        )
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
