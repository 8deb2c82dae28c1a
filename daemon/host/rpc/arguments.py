"""A tool's arguments: their schema, and decoding them, both from the one struct."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from verdictd.protocol.commands import Request
from verdictd.protocol.limits import NAME_CHARS_MAX, TEXT_BYTES_MAX, TITLE_CHARS_MAX
from verdictd.protocol.refusals import Refused

_PATH_CHARS_MAX = 4096
_CHARS_MAX = {
    "title": TITLE_CHARS_MAX,
    **dict.fromkeys(("executor", "outcome", "slug", "intent_task_id", "cloud_workspace_id", "label"), NAME_CHARS_MAX),
    **dict.fromkeys(("ref", "cron", "time_zone"), NAME_CHARS_MAX),
    **dict.fromkeys(("task_id", "root_path", "workdir", "path", "paths", "base", "commit"), _PATH_CHARS_MAX),
}
"""Arguments of these names are one short line in every tool. Any other text may be up to `TEXT_BYTES_MAX`."""


@cache
def schema_of(request_type: type[Request]) -> dict[str, Any]:
    """Give a flat object with no `$ref` and no null alternatives, which every client can show."""
    _, components = msgspec.json.schema_components([request_type], ref_template="{name}")

    def flat(schema: dict[str, Any]) -> dict[str, Any]:
        schema = dict(schema)
        if reference := schema.pop("$ref", None):
            schema |= {
                key: value for key, value in components[reference].items() if key not in ("title", "description")
            }
        options = [option for option in schema.pop("anyOf", []) if option.get("type") != "null"]
        if options:
            schema |= flat(options[0]) if len(options) == 1 else {"anyOf": [flat(option) for option in options]}
        if "enum" in schema:
            schema["type"] = "string"
        if "items" in schema:
            schema["items"] = flat(schema["items"])
        if "properties" in schema:
            schema["properties"] = {name: flat(field) for name, field in schema["properties"].items()}
        return {key: value for key, value in schema.items() if key not in ("default", "required") or value}

    return flat({"$ref": request_type.__name__})


def decode_arguments[R: Request](request_type: type[R], arguments: dict[str, Any], notices: list[str]) -> R:
    fields = schema_of(request_type)["properties"]
    if unknown := [name[:40] for name in arguments if name not in fields][:10]:
        notices.append(f"Ignored unknown arguments: {', '.join(unknown)}. This tool takes: {', '.join(fields)}.")
    given = {
        name: _unwrapped(value, fields[name])
        for name, value in arguments.items()
        if name in fields and value is not None
    }
    for name, value in given.items():
        for text in _texts(value):
            _check_size(name, text)
    try:
        return msgspec.convert(given, request_type, strict=False)
    except msgspec.ValidationError as error:
        choices = "".join(
            f" `{name}` is one of: {', '.join(field['enum'])}."
            for name, field in fields.items()
            if "enum" in field and f"$.{name}`" in str(error)
        )
        ignored = f" These are unknown: {', '.join(unknown)}. This tool takes: {', '.join(fields)}." * bool(unknown)
        raise Refused("invalid_argument", f"{str(error)[:300]}.{choices}{ignored}") from None


def _unwrapped(value: Any, field: dict[str, Any]) -> Any:
    """Some clients send a list or an object as a string of JSON."""
    if isinstance(value, str) and field.get("type") in ("array", "object"):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(value)
    return value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (item for item in value if isinstance(item, str))


def _check_size(name: str, text: str) -> None:
    if chars_max := _CHARS_MAX.get(name):
        if len(text) > chars_max:
            raise Refused("too_large", f"`{name}` is over {chars_max} characters. Shorten it.")
        if "\0" in text:
            raise Refused("invalid_argument", f"`{name}` holds a NUL character. Remove it.")
    elif len(text) > TEXT_BYTES_MAX // 4 and len(text.encode()) > TEXT_BYTES_MAX:
        raise Refused("too_large", f"`{name}` is over {TEXT_BYTES_MAX} bytes. Shorten it, or point to a file.")
