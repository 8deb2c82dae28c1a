"""Someone else's text, made safe for a terminal."""

import json


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or hide. JSON stays JSON with the same value."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else json.dumps(char)[1:-1] for char in text)
