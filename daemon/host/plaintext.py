"""Someone else's text: changing it wherever it lies in a value, and making it safe for a terminal."""

import json
from collections.abc import Callable, Collection
from typing import Any


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or hide. JSON stays JSON with the same value."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else json.dumps(char)[1:-1] for char in text)


def map_texts(value: Any, change: Callable[[str], str], skipping: Collection[str] = ()) -> Any:
    """Apply `change` to each text in JSON-like data, except the texts under the keys in `skipping`."""
    if isinstance(value, dict):
        kept = {name for name in skipping if isinstance(value.get(name), str)}
        return {name: item if name in kept else map_texts(item, change, skipping) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(item, change, skipping) for item in value]
    return change(value) if isinstance(value, str) else value
