"""Accepted work reaches its branch, or gets one follow-up task, and after that goes to the person."""

from collections.abc import Collection

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.review.results import Gate
from verdictd.protocol.runs import LandingResult
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.succession import draft_successor


def finish_landing(decision: Decision, command: cmd.FinishLanding) -> None:
    task, result = decision.task, command.result
    # Even if the person gave up on it a moment ago, the record follows the branch.
    if result.commit and task.dispatch.landing not in (None, "landed"):
        decision.emit(ev.Landed(branch=task.dispatch.branch or "", commit=result.commit))
    elif task.dispatch.landing != "owed":
        return
    elif result.obstacle == "checked_out":
        if task.inbox is None:
            decision.emit(ev.PersonNeeded(reason="not_landed", detail=result.detail))
    elif result.obstacle == "clash" and task.dispatch.follows_up is None:
        follow_up(decision, command.follow_up_id, command.task_text, result.detail)
    else:
        decision.emit(ev.LandingChanged("stopped"))
        decision.emit(ev.PersonNeeded(reason="not_landed", detail=result.detail))


def follow_up(decision: Decision, follow_up_id: str, task_text: str, why: str) -> None:
    task = decision.task
    decision.emit(ev.LandingChanged("followed_up", follow_up_id))
    addition = (
        f"## Why this is a follow-up\n\nThe work of {task.id} was accepted, but does not fit on "
        f"`{task.dispatch.branch}` as that is now. "
        f"Make the same true there, and keep what the branch has gained.\n\n{why}"
    )
    draft_successor(decision, follow_up_id, f"{task_text}\n\n{addition}", follows_up=task.id)
    if executor := task.dispatch.requested_executor:
        decision.emit(ev.DispatchRequested(executor), on=follow_up_id)


def answer(decision: Decision, command: cmd.Resolve, detail: str) -> None:
    request = command.request
    if request.action == "continue":
        follow_up(decision, command.successor_id, command.task_text, f"{detail}\n\n{request.comment or ''}")
    else:
        decision.emit(ev.LandingChanged("owed" if request.action == "recheck" else "given_up"))


def obstacle_in(gate: Gate, branch: str, answered_flags: Collection[str]) -> LandingResult | None:
    """Says why merged work must not land, given what the gate found on it."""
    opening = f"Merged onto `{branch}`, it"
    if gate.returns:
        return LandingResult(obstacle="clash", detail="\n".join([f"{opening} is red.", *gate.returns]))
    if problem := gate.cannot_run or "\n".join(gate.red_baseline):
        return LandingResult(obstacle="other", detail=f"{opening} cannot be shown to be green. {problem}")
    if flags := [flag.text for flag in gate.flags if flag.text not in answered_flags]:
        return LandingResult(obstacle="clash", detail="\n".join([f"{opening} raises new flags.", *flags]))
    return None
