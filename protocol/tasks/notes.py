"""The `acceptance:` note: a verdict in the form that people read."""

import unicodedata
from collections.abc import Iterable

from verdictd.protocol.events import ArtifactRecorded, VerdictRecorded
from verdictd.protocol.tasks.task import Task

_PREFIX = "acceptance:"


def is_reserved_title(title: str) -> bool:
    """Say whether a title is the daemon's, or looks like it through case, width or invisible characters."""
    visible = (char for char in unicodedata.normalize("NFKC", title) if char.isprintable() and not char.isspace())
    return "".join(visible).casefold().startswith(_PREFIX)


def acceptance_note(task: Task, verdict: VerdictRecorded) -> ArtifactRecorded:
    gate = verdict.gate
    checks = gate.check_summaries if gate else task.review.checks_seen
    fields = [
        _field("verdict", [verdict.verdict]),
        _field("evidence", [verdict.evidence]),
        _field("architecture", [verdict.architecture]),
        _field("findings", verdict.findings or ["none"]),
        "",
    ]
    if verdict.held_for:
        fields.append(f"held: {verdict.held_for}; this verdict does not stand until the person decides")
    fields += [
        _field("commit", [verdict.commit or "none"]),
        _field("base", [verdict.base or "none"]),
        _field("reviewer", [verdict.reviewer]),
        _field("checks", checks or ["none ran"]),
    ]
    optional = {
        "setup": [run.summary for run in gate.runs if run.source == "setup"] if gate else [],
        "compared": list(gate.comparisons) if gate else [],
        "red on the base": [failure.partition("\n")[0] for failure in gate.red_baseline] if gate else [],
        "flags": [f"{flag.id}: {flag.text}" for flag in gate.flags] if gate else [],
        "remarks": list(gate.remarks) if gate else [],
        "reviewer ran": [f"{each.reviewer}: {command}" for each in verdict.opinions for command in each.commands],
    }
    fields += [_field(name, values) for name, values in optional.items() if values]
    fields.append(
        f"round: {verdict.round} (criteria version {verdict.criteria_version}, policy version {verdict.policy_version})"
    )
    return ArtifactRecorded(project=task.project, kind="note", title=f"{_PREFIX} {task.id}", body="\n".join(fields))


def _field(name: str, values: Iterable[str]) -> str:
    """Only a field's name starts a line, so no quoted output can pass for a field."""
    return f"{name}: " + "\n    ".join(line for value in values for line in value.splitlines())
