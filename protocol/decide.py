"""`decide`: from a command to the events that it causes, or to a refusal."""

from collections.abc import Callable
from typing import Any

from verdictd.protocol import answers
from verdictd.protocol import commands as cmd
from verdictd.protocol.autopilot import dispatching, landing
from verdictd.protocol.tasks import drafting, leases, links, reports, verdicts
from verdictd.protocol.tasks.decision import Decision

_RULES: dict[type, Callable[[Decision, Any], None]] = {
    cmd.Draft: drafting.draft,
    cmd.Amend: drafting.amend,
    cmd.DropTask: drafting.drop,
    cmd.Take: leases.take,
    cmd.RenewLease: leases.renew,
    cmd.ReleaseTask: leases.release,
    cmd.RevokeLease: leases.revoke,
    cmd.Tick: leases.tick,
    cmd.Report: reports.report,
    cmd.MarkFailed: reports.give_up,
    cmd.StartReview: verdicts.start_review,
    cmd.FinishReview: verdicts.finish_review,
    cmd.Accept: verdicts.accept,
    cmd.RequestRework: verdicts.request_rework,
    cmd.RetryReview: answers.retry_review,
    cmd.Resolve: answers.resolve,
    cmd.LinkTasks: links.link,
    cmd.DispatchTask: dispatching.request,
    cmd.TakeForExecutor: dispatching.take,
    cmd.HoldTask: dispatching.hold,
    cmd.FinishRun: dispatching.finish_run,
    cmd.FinishLanding: landing.finish_landing,
}


def decide(decision: Decision, command: cmd.Command) -> None:
    """Fill `decision` with what `command` causes. On `Refused` or `NeedsOthers`, throw the decision away."""
    before = decision.tasks[decision.task_id]
    _RULES[type(command)](decision, command)
    if before:
        links.tell_dependents(decision, before)
