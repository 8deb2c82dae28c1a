"""From what a review found to what it means: a verdict, a wait, or a question for the person."""

import re

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol.inbox import Reason
from verdictd.protocol.review.results import Flag, Gate, ReviewResult
from verdictd.protocol.review.verdict import Ruling, Verdict

GATE = "gate"


class Judged(Struct, frozen=True):
    verdict: Verdict
    reviewer: str
    held_for: Reason | None = None
    """Set when the verdict does not stand by itself and the person decides."""
    detail: str = ""


class Stopped(Struct, frozen=True):
    reason: Reason
    detail: str


class Missed(Struct, frozen=True):
    problem: str
    is_outage: bool


def judge(result: ReviewResult) -> Judged | Stopped | Missed:
    gate = result.gate
    if gate.cannot_run:
        return Stopped("cannot_run", gate.cannot_run)
    if gate.returns:
        evidence = "\n".join(run.summary for run in gate.runs) or "no command ran"
        unread = "unavailable — returned before any reviewer read it"
        return Judged(Verdict(verdict="rework", evidence=evidence, architecture=unread, findings=gate.returns), GATE)
    if not result.opinions:
        return Stopped("no_reviewer", result.no_reviewer or "No reviewer ran.")

    verdicts = {each.reviewer: _weighed(each.verdict) for each in result.opinions if each.verdict}
    rulings = {verdict.verdict for verdict in verdicts.values()}
    names = ", ".join(verdicts)
    if "rework" in rulings:
        return Judged(_merged("rework", verdicts), names)
    if silent := [each for each in result.opinions if each.verdict is None]:
        problems = "; ".join(f"{each.reviewer}: {each.problem}" for each in silent)
        return Missed(problems, all(each.is_outage for each in silent))
    if len(rulings) > 1:
        split = ", ".join(f"{name} says {verdict.verdict}" for name, verdict in verdicts.items())
        return Judged(_merged("failed", verdicts), names, "disputed", f"The panel is split: {split}.")
    if rulings == {"failed"}:
        return Judged(_merged("failed", verdicts), names)
    return _acceptance(verdicts, gate)


def _acceptance(verdicts: dict[str, Verdict], gate: Gate) -> Judged:
    verdict, reviewer = _merged("accept", verdicts), ", ".join(verdicts)
    if gate.red_baseline:
        return Judged(verdict, reviewer, "red_baseline", "\n".join(gate.red_baseline))
    if unanswered := [flag for flag in gate.flags if not all(_is_answered(flag, each) for each in verdicts.values())]:
        return Judged(verdict, reviewer, "flagged", "\n".join(f"{flag.id}: {flag.text}" for flag in unanswered))
    return Judged(verdict, reviewer)


def _is_answered(flag: Flag, verdict: Verdict) -> bool:
    answer = re.compile(rf"[*_`\[]*{flag.id}(?![0-9A-Za-z])\W*\w", re.IGNORECASE)
    return any(answer.match(finding) for finding in verdict.findings)


def _weighed(verdict: Verdict) -> Verdict:
    return replace(verdict, verdict="rework") if verdict.verdict == "accept" and verdict.divergences else verdict


def _merged(ruling: Ruling, verdicts: dict[str, Verdict]) -> Verdict:
    if len(verdicts) == 1:
        return next(iter(verdicts.values()))
    architecture = dict.fromkeys(each.architecture for each in verdicts.values() if each.architecture != "none")
    return Verdict(
        verdict=ruling,
        evidence="\n".join(f"{name} ({each.verdict}): {each.evidence}" for name, each in verdicts.items()),
        architecture="\n".join(architecture) or "none",
        findings=tuple(f"{finding} [{name}]" for name, each in verdicts.items() for finding in each.findings),
    )
