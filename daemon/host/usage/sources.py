"""Finding the figures: in a file that the caller names, or in a CLI's own record of a session.

These calls block. No refusal quotes what a file holds, since a caller can name any file.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from verdictd.daemon.host import agent_folders
from verdictd.daemon.host.usage.formats import Reading, add_up, opencode_count, read_usage
from verdictd.daemon.host.usage.records import FILE_BYTES_MAX, Json, at, records_in
from verdictd.protocol.refusals import Refused

Client = Literal["claude-code", "codex", "gemini", "opencode"]

_SESSION_ID = re.compile(r"[A-Za-z0-9][\w-]{0,199}", re.ASCII)
_OPENCODE_SESSION = """SELECT tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write,
                       cost, iif(json_valid(model), json_extract(model, '$.id'), '') FROM session WHERE id = ?"""


def read_file(path: Path) -> Reading:
    with _records(path) as records:
        reading = read_usage(records)
    if reading is None:
        raise Refused(
            "invalid_argument",
            f"{path} holds no token counts. Pass the JSON output or the transcript of Claude Code, Codex, "
            "Gemini CLI or OpenCode, saved as UTF-8, or pass the numbers.",
        )
    return reading if reading.session else replace(reading, session=f"{path.resolve()} {reading.usage}")


def read_session(client: Client, session_id: str) -> Reading:
    if client == "codex" and session_id.startswith("/"):
        return read_file(_codex_subagent(session_id))
    if not _SESSION_ID.fullmatch(session_id):
        raise Refused("invalid_argument", "A session id is letters, digits, `_` and `-`, as the CLI gave it.")
    found: list[Path]
    match client:
        case "opencode":
            return _opencode_session(session_id)
        case "claude-code":
            folder = agent_folders.claude_home() / "projects"
            found = [*folder.glob(f"*/{session_id}.jsonl"), *folder.glob(f"*/*/subagents/agent-{session_id}.jsonl")]
        case "codex":
            folder = agent_folders.codex_home() / "sessions"
            found = list(folder.glob(f"*/*/*/rollout-????-??-??T??-??-??-{session_id}.jsonl"))
        case "gemini":
            folder = agent_folders.gemini_home() / "tmp"
            alike = folder.glob(f"*/chats/session-*-{session_id[:8]}.json*")
            found = _newest(path for path in alike if at(_first_record(path), "sessionId") == session_id)
    if not found:
        raise _no_session(folder)
    if len(found) > 1:
        raise Refused("invalid_argument", f"{len(found)} sessions in {folder} have that id. Pass one as `usage_file`.")
    return read_file(found[0])


@contextmanager
def _records(path: Path) -> Iterator[Iterator[Json]]:
    try:
        if not path.is_file():
            raise Refused("not_found", f"{path} is not a file. Pass the path of the CLI's saved output.")
        if path.stat().st_size > FILE_BYTES_MAX:
            raise Refused("too_large", f"{path} is over {FILE_BYTES_MAX} bytes. Pass the numbers instead.")
        with path.open("rb") as file:
            yield records_in(file)
    except OSError as error:
        raise Refused("invalid_argument", f"{path} cannot be read: {error.strerror}.") from None


def _first_record(path: Path) -> Json | None:
    with _records(path) as records:
        return next(records, None)


def _newest(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.name)[-1:]


def _codex_subagent(task_name: str) -> Path:
    folder = agent_folders.codex_home() / "sessions"
    for path in sorted(folder.glob("*/*/*/rollout-*.jsonl"), key=lambda path: path.name, reverse=True):
        if at(_first_record(path), "payload", "source", "subagent", "thread_spawn", "agent_path") == task_name:
            return path
    raise _no_session(folder)


def _opencode_session(session_id: str) -> Reading:
    path = agent_folders.opencode_data() / "opencode.db"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            row = db.execute(_OPENCODE_SESSION, [session_id]).fetchone()
    except sqlite3.Error as error:
        raise Refused("not_found", f"{path} cannot be read: {error}. Pass `usage_file` or the numbers.") from None
    if row is None:
        raise _no_session(path)
    fresh, output, reasoning, read, written, cost, model = row
    tokens = {"input": fresh, "output": output, "reasoning": reasoning, "cache": {"read": read, "write": written}}
    if usage := add_up([opencode_count({"tokens": tokens, "cost": cost, "model": model})], "opencode-session"):
        return Reading(usage, session_id)
    raise Refused("invalid_argument", "That session has used no tokens yet.")


def _no_session(place: Path) -> Refused:
    return Refused("not_found", f"{place} has no such session. If the CLI keeps them elsewhere, pass `usage_file`.")
