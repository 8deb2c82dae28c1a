"""Judging reported work: by the daemon's review, by an outside reviewer, or by the person."""

from msgspec.structs import asdict

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol import limits
from verdictd.protocol.events import DONE_BY_USER
from verdictd.protocol.identity import Actor
from verdictd.protocol.refusals import WAIT_FOR_VERDICT, Refused, Step
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.judgement import Judged, Missed, Stopped, judge
from verdictd.protocol.review.results import ReviewResult
from verdictd.protocol.review.verdict import Verdict
from verdictd.protocol.tasks.decision import Decision, require_text
from verdictd.protocol.tasks.leases import has_held
from verdictd.protocol.tasks.notes import acceptance_note
from verdictd.protocol.tasks.task import Task
from verdictd.protocol.tasks.transitions import require_transition

_NOT_STATED = "unavailable — not stated by this reviewer"


def start_review(decision: Decision, command: cmd.StartReview) -> None:
    if _owed(decision, command.number):
        decision.emit(ev.ReviewStarted())


def finish_review(decision: Decision, command: cmd.FinishReview) -> None:
    result = command.result
    review = _owed(decision, command.number)
    # The tokens were spent even if the verdict came too late to count.
    for usage in filter(None, (opinion.usage for opinion in result.opinions)):
        decision.emit(
            ev.UsageRecorded(project=decision.task.project, role="acceptance", source="headless", usage=usage)
        )
    if review is None:
        return
    match judgement := judge(result):
        case Stopped():
            decision.emit(ev.PersonNeeded(reason=judgement.reason, detail=judgement.detail, gate=result.gate))
        case Missed():
            _miss(decision, review, judgement, command)
        case Judged():
            _record(decision, judgement, result)
            _enforce(decision, judgement)


def _owed(decision: Decision, number: int) -> Retries | None:
    return decision.task.review.owed if decision.task.review.number == number else None


def _miss(decision: Decision, review: Retries, missed: Missed, command: cmd.FinishReview) -> None:
    retry_at = review.next_try(
        decision.now, command.retry_delay_s, is_outage=missed.is_outage, misses_max=limits.NO_VERDICTS_MAX
    )
    partial = command.result.partial_panel
    decision.emit(
        ev.ReviewMissed(problem=missed.problem, is_outage=missed.is_outage, retry_at=retry_at, partial=partial)
    )
    if retry_at is None:
        detail = f"The review gave no verdict. {missed.problem}"
        decision.emit(ev.PersonNeeded(reason="no_verdict", detail=detail, gate=command.result.gate))


def _enforce(decision: Decision, judged: Judged) -> None:
    verdict = judged.verdict
    reason = "\n".join([*verdict.findings, *verdict.divergences]) or verdict.evidence
    if judged.held_for:
        decision.emit(ev.PersonNeeded(reason=judged.held_for, detail=judged.detail))
    elif verdict.verdict == "accept":
        decision.emit(ev.Accepted(outcome="accepted", evidence=verdict.evidence))
    elif verdict.verdict == "rework":
        _send_back(decision, reason)
    else:
        decision.emit(ev.Failed(reason))
        decision.emit(ev.PersonNeeded(reason="failed", detail=f"{judged.reviewer} judged it failed: {reason}"))


def _send_back(decision: Decision, reason: str) -> None:
    decision.emit(ev.ReworkRequested(reason))
    returns = decision.task.review.returns
    if returns >= decision.policy.policy.review.max_returns:
        summary = f"Return {returns} reached the limit."
        decision.emit(ev.Failed(summary))
        decision.emit(ev.PersonNeeded(reason="rework_limit", detail=f"{summary} Its reason: {reason}"))


def _record(decision: Decision, judged: Judged, result: ReviewResult | None = None) -> None:
    task, verdict = decision.task, judged.verdict
    recorded = ev.VerdictRecorded(
        **asdict(verdict),
        reviewer=judged.reviewer,
        held_for=judged.held_for,
        round=task.work.round,
        criteria_version=task.criteria.version,
        policy_version=result.policy_version if result else decision.policy.version,
        commit=task.work.pin.commit if task.work.pin else None,
        base=task.work.pin.base if task.work.pin else None,
        gate=result.gate if result else None,
        opinions=result.opinions if result else (),
    )
    decision.emit(recorded)
    decision.emit(acceptance_note(task, recorded))


def is_own_work(task: Task, actor: Actor) -> bool:
    """Say whether this is the person, and they reported the task."""
    author = task.work.reported_by
    return actor.is_user and (actor.id in task.holding.barred or bool(author and author.is_user))


def accept(decision: Decision, command: cmd.Accept) -> None:
    task, actor = decision.task, decision.actor
    _require_judge(decision)
    require_transition(task, ev.Accepted, "accepted")
    _require_current(decision, command)
    is_own = is_own_work(task, actor)
    is_done_by_user = command.outcome == DONE_BY_USER
    if is_own and not is_done_by_user:
        close = Step("close it unreviewed", passing=(f"outcome={DONE_BY_USER}",))
        raise Refused("self_acceptance", f"You reported {task.id} yourself.", WAIT_FOR_VERDICT, close)
    if is_done_by_user and not is_own:
        raise Refused("invalid_argument", f"{DONE_BY_USER!r} is for work that the person reported. Leave it out.")
    evidence = (command.evidence or "").strip() or None
    policy = decision.policy.policy
    if evidence is None and policy.enforce.accept_requires_evidence:
        raise Refused("policy", f"The policy {policy.name!r} requires `evidence`. {policy.guidance.accept}".strip())
    verdict = Verdict(verdict="accept", evidence=evidence or "none given", architecture=_NOT_STATED)
    reviewer = f"nobody: not reviewed, {DONE_BY_USER}" if is_done_by_user else f"{actor.name} ({actor.kind})"
    _record(decision, Judged(verdict, reviewer))
    decision.emit(ev.Accepted(outcome=command.outcome, evidence=evidence, comment=command.comment))


def request_rework(decision: Decision, command: cmd.RequestRework) -> None:
    _require_judge(decision)
    require_transition(decision.task, ev.ReworkRequested, "returned")
    _require_current(decision, command)
    reason = require_text("reason", command.reason)
    verdict = Verdict(verdict="rework", evidence="none given", architecture=_NOT_STATED, findings=(reason,))
    _record(decision, Judged(verdict, f"{decision.actor.name} ({decision.actor.kind})"))
    _send_back(decision, reason)


def _require_current(decision: Decision, command: cmd.Judging) -> None:
    """A verdict is about what its giver saw. A reviewer must say what that was, once there is a choice."""
    task = decision.task
    for name, seen, current in (
        ("round", command.round, task.work.round),
        ("criteria_version", command.criteria_version, task.criteria.version),
    ):
        if seen is None and current > 1 and not decision.actor.is_user:
            step = Step("say which one you read", passing=(name,))
            raise Refused("stale", f"{task.id} has had more than one `{name}`.", step)
        if seen not in (None, current):
            step = Step("read what is there now", "get_task")
            raise Refused("stale", f"You judged `{name}` {seen}, and {task.id} is now at {current}.", step)


def _require_judge(decision: Decision) -> None:
    task, actor = decision.task, decision.actor
    if actor.is_user:
        return
    if has_held(task, actor):
        problem = f"You worked on {task.id}, and an author never judges its own work."
        raise Refused("self_acceptance", problem, WAIT_FOR_VERDICT)
    if actor.kind != "reviewer":
        raise Refused("forbidden", "Only the person or a reviewer that they set up can judge work.", WAIT_FOR_VERDICT)
