"""Ready-made policies. They say what a task must bring, and leave its checks and reviewers as they are."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from verdictd.protocol.policy import LENIENT, Enforce, Guidance, Policy, parse_policy

PresetName = Literal["Lenient", "Evidence first", "Strict"]

_EVIDENCE = Guidance(
    draft="Describe the end state, and put the commands that prove it in `checks`.",
    report="Quote each command that you ran with its output, and say what you did not verify.",
    accept="Give as `evidence` what you ran or read yourself. The author's report is not evidence.",
)

PRESETS: dict[PresetName, Policy] = {
    "Lenient": LENIENT,
    "Evidence first": Policy(
        name="Evidence first",
        description="No work is accepted without first-hand evidence.",
        enforce=Enforce(accept_requires_evidence=True),
        guidance=_EVIDENCE,
    ),
    "Strict": Policy(
        name="Strict",
        description="A written baseline comes before any task, and first-hand evidence before any acceptance.",
        enforce=Enforce(accept_requires_evidence=True, draft_requires_artifact="Project baseline: {project}"),
        guidance=replace(
            _EVIDENCE,
            draft=(
                "Read the project's baseline first: a `spec` artifact that gives its purpose, its layout, how to build "
                f"and test it, and what must not change. Then call search_precedents. {_EVIDENCE.draft}"
            ),
            delegate="Hold one task at a time in a work tree, and change only what its text asks for.",
        ),
    ),
}


def from_preset(name: PresetName, in_force: Policy, changes: dict[str, Any]) -> Policy:
    """Take a preset, keep `review` and `dispatch`, and lay each key of `changes` over it, also within a table."""
    document = msgspec.to_builtins(replace(PRESETS[name], review=in_force.review, dispatch=in_force.dispatch))
    for key, value in changes.items():
        are_tables = isinstance(value, dict) and isinstance(document.get(key), dict)
        document[key] = document[key] | value if are_tables else value
    return parse_policy(document)
