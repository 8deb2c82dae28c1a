"""An executor's run, and what follows from the way that it ended."""

import re
from datetime import datetime

from msgspec.structs import asdict

from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.autopilot.mandate import awaits_executor, may_dispatch
from verdictd.protocol.identity import require_person
from verdictd.protocol.limits import CRASHES_MAX, INTERRUPTIONS_MAX
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.review.verdict import says_nothing
from verdictd.protocol.runs import CANNOT_BE_DONE, DISPUTE, Ending, Spend
from verdictd.protocol.tasks import leases, reports
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.transitions import wrong_status


def request(decision: Decision, command: cmd.DispatchTask) -> None:
    require_person(decision.actor, "start an executor")
    task = decision.task
    if task.holding.lease or task.links.waits:
        problem, step = f"{task.id} is not ready.", Step("see why", "get_task")
        raise Refused("lease_held" if task.holding.lease else "blocked", problem, step)
    if not task.is_ready:
        raise wrong_status(task, "given to an executor")
    decision.emit(ev.DispatchRequested(command.executor or decision.policy.policy.dispatch.executor or "auto"))


def hold(decision: Decision, command: cmd.HoldTask) -> None:
    task = decision.task
    if awaits_executor(task):
        decision.emit(ev.PersonNeeded(reason=command.reason, detail=command.detail))


def take(decision: Decision, command: cmd.TakeForExecutor) -> None:
    if not may_dispatch(decision.task, decision.policy.policy.dispatch):
        raise Refused("not_eligible", f"{decision.task_id} is no longer autopilot's to take.")
    decision.emit(leases.taking_event(decision.task)(**asdict(command)))


def finish_run(decision: Decision, command: cmd.FinishRun) -> None:
    task, run = decision.task, command.run
    if run.usage:
        decision.emit(ev.UsageRecorded(project=task.project, role="executor", source="headless", usage=run.usage))
    is_holder = task.holding.lease is not None and task.holding.lease.holder.id == decision.actor.id
    if not is_holder or command.criteria_version != task.criteria.version:
        _record(decision, command, "interrupted")
        if is_holder:
            decision.emit(ev.LeaseReleased("The criteria changed."))
    elif run.ending != "answered":
        _break_down(decision, command, run.ending, run.text)
    elif reason := last_word(run.text, CANNOT_BE_DONE):
        _record(decision, command, "answered")
        reports.give_up(decision, cmd.MarkFailed(task.id, reason))
    else:
        _report(decision, command)


def _report(decision: Decision, command: cmd.FinishRun) -> None:
    task, run = decision.task, command.run
    dispute = last_word(run.text, DISPUTE)
    if run.pin and not dispute and reports.unchanged(task, run.pin):
        _break_down(decision, command, "crashed", f"It changed no file, and said: {run.text}")
        return
    _record(decision, command, "answered")
    reported = cmd.SubmitReport(task.id, report=run.text, dispute=dispute)
    reports.report(decision, cmd.Report(reported, run.pin, task.updated_at))


def _break_down(decision: Decision, command: cmd.FinishRun, ending: Ending, problem: str) -> None:
    """Record a run that gave no report. That never counts as a return."""
    is_retried = ending in ("crashed", "outage")
    retry_at = None
    if is_retried:
        retries, is_outage = decision.task.dispatch.retries, ending == "outage"
        retry_at = retries.next_try(decision.now, command.retry_delay_s, is_outage=is_outage, misses_max=CRASHES_MAX)
    _record(decision, command, ending, problem, retry_at)
    decision.emit(ev.LeaseReleased())
    if is_retried and retry_at is None:
        detail = f"{decision.actor.name} keeps failing. {problem}"
    elif ending == "cannot_start" and decision.task.dispatch.requested_executor:
        detail = problem  # For any other task, the dispatcher has paused the project.
    elif decision.task.dispatch.interruptions >= INTERRUPTIONS_MAX:
        detail = f"{INTERRUPTIONS_MAX} runs in a row were cut off. {problem}"
    else:
        return
    decision.emit(ev.PersonNeeded(reason="executor_failed", detail=detail))


def _record(
    decision: Decision, command: cmd.FinishRun, ending: Ending, problem: str = "", retry_at: datetime | None = None
) -> None:
    usage = command.run.usage
    spent = Spend(
        runs=int(ending not in ("outage", "cannot_start")),
        minutes=command.run.seconds / 60,
        tokens=usage.total_tokens if usage else 0,
        usd=(usage and usage.cost_usd) or 0.0,
    )
    decision.emit(ev.ExecutorRan(ending=ending, spent=spent, problem=problem, retry_at=retry_at))


def last_word(report: str, word: str) -> str | None:
    """Give what follows `word:` on a report's first or last line. In between, it may only be a quotation."""
    lines = report.strip().splitlines()
    for line in lines[:1] + lines[-1:]:
        if found := re.match(rf"[*_#` ]*{word}[*_` ]*:[*_` ]*(.*)", line, re.IGNORECASE):
            return None if says_nothing(found[1]) else found[1].strip() or report.strip()
    return None
