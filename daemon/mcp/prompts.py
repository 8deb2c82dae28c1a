"""Prompts that a person picks in their client."""

from dataclasses import dataclass

import mcp_types as types
from mcp import MCPError

from verdictd.protocol.limits import TITLE_CHARS_MAX


@dataclass(frozen=True)
class _Prompt:
    description: str
    argument: str
    argument_description: str
    template: str


_TASKS = """\
Show me the verdictd journal. My filter is "{}".

- Empty: list_tasks for the latest 20, and list_tasks with `needs_user` for what waits for me.
- A status (DRAFT, DELEGATED, REPORTED, REWORK, ACCEPTED, FAILED, DROPPED) or a project's name: list_tasks with it.
- `inbox`: list_tasks with `needs_user`. `incidents`: list_incidents, with their lessons. `releases`: list_releases.
- Text with a slash is a task id: get_task.
- Anything else: search_precedents.

Answer with a small table of id, title, status and last change, and say what waits for me. Call a task verified only \
if its `accept_state` is `accepted`: REPORTED is the author's claim. Change nothing."""

_BOOTSTRAP = """\
Set up the project "{}" in verdictd. If that name is empty, take the repository that we are in.

1. resolve_project with its root folder. If nothing matches, register_project.
2. get_policy. `enforce.draft_requires_artifact` is the title of its baseline, with the project's name for \
{{project}}. If it is null, use "Project baseline: " and the name.
3. list_artifacts with kind `spec`, and get_artifact for the newest one of that title, if there is one.
4. Read the repository, and write or refresh the baseline as `guidance.draft` asks: purpose, layout, how to build and \
test, and what must not change. Store it with record_artifact as a `spec` of exactly that title, unless nothing changed.
5. If the policy has no `review.checks`, tell me which setup and test commands belong there. Only I can set them."""

_PROMPTS = {
    "tasks": _Prompt(
        "Show the journal as a small table.",
        "filter",
        "a status, a project, a task id, `inbox`, `incidents`, `releases`, or words to search for",
        _TASKS,
    ),
    "bootstrap": _Prompt(
        "Register a project and write its baseline.", "project", "its name; by default this repository", _BOOTSTRAP
    ),
}


def list_prompts() -> list[types.Prompt]:
    return [
        types.Prompt(
            name=name,
            description=prompt.description,
            arguments=[types.PromptArgument(name=prompt.argument, description=prompt.argument_description)],
        )
        for name, prompt in _PROMPTS.items()
    ]


def get_prompt(name: str, arguments: dict[str, str]) -> types.GetPromptResult:
    prompt = _PROMPTS.get(name)
    if prompt is None:
        raise MCPError(types.INVALID_PARAMS, f"There is no such prompt. These exist: {', '.join(_PROMPTS)}.")
    text = types.TextContent(text=prompt.template.format(arguments.get(prompt.argument, "")[:TITLE_CHARS_MAX]))
    return types.GetPromptResult(
        description=prompt.description, messages=[types.PromptMessage(role="user", content=text)]
    )
