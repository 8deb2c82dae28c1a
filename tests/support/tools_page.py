"""docs/tools.md, written from the tool definitions: `python -m tests.support.tools_page > docs/tools.md`."""

import json
from typing import Any

from verdictd.daemon.host.rpc.arguments import schema_of
from verdictd.daemon.mcp.prompts import list_prompts
from verdictd.daemon.mcp.tool import EVERYONE, JUDGES, PERSON_ONLY, Tool
from verdictd.daemon.mcp.toolbox import all_tools

REGENERATE = "python -m tests.support.tools_page > docs/tools.md"
_OVERFLOW_GUARD = 2**31  # A bound from here up tells a reader nothing.
_AUDIENCES = {EVERYONE: "For every caller", JUDGES: "For reviewers and the person", PERSON_ONLY: "For the person"}
_INTRODUCTION = f"""\
# Tools

This page is generated from the tool definitions by `{REGENERATE}`.
[Tasks](tasks.md) has the rules behind the tools and their limits.

- A result is JSON in the first text block. Further blocks are notices, such as the name of an ignored argument.
- A refusal has `isError: true` and `{{"error": CODE, "message": "…"}}`. The message says what to do next.
  Many also have `problem`, and `next`: a list of steps, each with `to` and any of `tool`, `passing` and `choice`.
- A list is `{{"items": […], "next_cursor": …}}`. Pass `next_cursor` as `cursor` for the next page.
- Times are ISO 8601 in UTC. A number, boolean or list may also be sent as a string.
- `tools/list` shows a caller only the tools that it may use.
- Below, required arguments are bold, `=` gives a default, and an argument with no type is a string."""


def reference() -> str:
    blocks = [_INTRODUCTION]
    for audience, heading in _AUDIENCES.items():
        tools = [tool for _, tool in sorted(all_tools().items()) if tool.shown_to == audience]
        blocks += [f"## {heading}", *map(_tool, tools)]
    prompts = [
        f"| `{prompt.name}` | {prompt.description} | `{argument.name}`: {argument.description} |"
        for prompt in list_prompts()
        for argument in prompt.arguments or ()
    ]
    blocks += ["## Prompts", "\n".join(["| Prompt | Purpose | Optional argument |", "|---|---|---|", *prompts])]
    return "\n\n".join(blocks) + "\n"


def _tool(tool: Tool) -> str:
    schema = schema_of(tool.request_type)
    required = schema.get("required", ())
    fields = sorted(schema["properties"].items(), key=lambda field: field[0] not in required)
    arguments = ", ".join(_argument(name, field, name in required) for name, field in fields)
    return f"### {tool.name}\n\n{tool.description}{'' if tool.answer else ' Read-only.'}\n\n{arguments}"


def _argument(name: str, field: dict[str, Any], is_required: bool) -> str:
    default = f" = {json.dumps(field['default'])}" if "default" in field else ""
    about = "; ".join(part for part in (_type(field), field.get("description")) if part and part != "string")
    return (f"**`{name}`**" if is_required else f"`{name}{default}`") + (about and f" ({about})")


def _type(field: dict[str, Any]) -> str:
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if "anyOf" in field:
        return " or ".join(map(_type, field["anyOf"]))
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "properties" in field:
        return f"object ({', '.join(f'`{name}`' for name in field['properties'])})"
    limits = (("from", field.get("minimum")), ("to", field.get("maximum")))
    bounds = [f"{word} {limit}" for word, limit in limits if limit is not None and limit < _OVERFLOW_GUARD]
    return " ".join([field.get("format") or field["type"], *bounds])


if __name__ == "__main__":
    print(reference(), end="")
