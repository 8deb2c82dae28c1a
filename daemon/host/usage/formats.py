"""One parser for each format in which an agent CLI gives token counts."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from verdictd.daemon.host.usage.records import Json, at, table_at, text_at
from verdictd.protocol.usage import COST_USD_MAX, TOKENS_MAX, Usage

_MODEL_NAME = re.compile(r"[\w.:/@\[\]-]{1,100}", re.ASCII)
_MODELS_MAX = 10


@dataclass(frozen=True)
class Reading:
    usage: Usage
    session: str
    """Empty if the records name none."""
    run: str = ""
    """Set if the figures cover one run of the session, and not all of it so far."""

    @property
    def digest(self) -> str:
        names = filter(None, (self.session, self.run))
        return "/".join(hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32] for name in names)


@dataclass(frozen=True)
class Count:
    """The parts do not overlap: `input` leaves out what was cached, and `output` includes reasoning."""

    key: str = ""
    """Of several counts with one key, only the last holds."""
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    total: int = 0
    cost_usd: float = 0
    model: str = ""


def _tokens(value: object, *path: str) -> int:
    found = at(value, *path)
    return int(found) if type(found) in (int, float) and 0 <= found <= TOKENS_MAX else 0


def _dollars(value: object, *path: str) -> float:
    found = at(value, *path)
    return found if type(found) in (int, float) and 0 <= found <= COST_USD_MAX else 0


def _claude(usage: Json, key: str, model: str = "") -> Count:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    fresh, output, read, written = (_tokens(usage, name) for name in names)
    return Count(key, fresh, output, read, written, model=model)


def _claude_json(record: Json, session: str) -> list[Count]:
    """`usage` covers the last turn of the main agent. `modelUsage` and the cost cover the session."""
    if record.get("type") != "result" or not (usage := table_at(record, "usage")):
        return []
    counts = []
    for model, figures in table_at(record, "modelUsage").items():
        names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        fresh, output, read, written = (_tokens(figures, name) for name in names)
        counts.append(Count(f"{session} {model}", fresh, output, read, written, model=model))
    if not any(count.input or count.output for count in counts):
        counts.append(_claude(usage, session))
    return [*counts, Count(f"cost of {session}", cost_usd=_dollars(record, "total_cost_usd"))]


def _claude_transcript(record: Json, session: str) -> list[Count]:
    if record.get("type") == "cost-state":
        return [Count("cost", cost_usd=_dollars(record, "totalCostUSD"))]
    if record.get("type") == "assistant" and (usage := table_at(record, "message", "usage")):
        return [_claude(usage, text_at(record, "message", "id"), text_at(record, "message", "model"))]
    return []


def _codex(usage: Json, key: str) -> Count:
    cached, written = _tokens(usage, "cached_input_tokens"), _tokens(usage, "cache_write_input_tokens")
    fresh = max(_tokens(usage, "input_tokens") - cached, 0)
    return Count(key, fresh, _tokens(usage, "output_tokens"), cached, written, _tokens(usage, "total_tokens"))


def _codex_json(record: Json, session: str) -> list[Count]:
    """Each turn gives the thread's total so far."""
    return [_codex(table_at(record, "usage"), session)] if record.get("type") == "turn.completed" else []


def _codex_rollout(record: Json, session: str) -> list[Count]:
    if record.get("type") == "turn_context":
        return [Count("model", model=text_at(record, "payload", "model"))]
    usage = table_at(record, "payload", "info", "total_token_usage")
    return [_codex(usage, "total")] if usage and at(record, "payload", "type") == "token_count" else []


def opencode_count(step: Json) -> Count:
    tokens = table_at(step, "tokens")
    return Count(
        text_at(step, "id"),
        input=_tokens(tokens, "input"),
        output=_tokens(tokens, "output") + _tokens(tokens, "reasoning"),
        cache_read=_tokens(tokens, "cache", "read"),
        cache_write=_tokens(tokens, "cache", "write"),
        cost_usd=_dollars(step, "cost"),
        model=text_at(step, "modelID") or text_at(step, "model"),
    )


def _opencode_json(record: Json, session: str) -> list[Count]:
    step = table_at(record, "part") or record
    return [opencode_count(step)] if step.get("type") == "step-finish" else []


def _gemini(key: str, model: str, *, prompt: int, cached: int, output: int, total: int) -> Count:
    """Thinking is in the total, but not in the output that Gemini gives."""
    return Count(key, max(prompt - cached, 0), max(output, total - prompt), cached, model=model)


def _gemini_json(record: Json, session: str) -> list[Count]:
    """Read both `-o json` and `-o stream-json`, which name the same figures differently."""
    counts = []
    for model, figures in table_at(record, "stats", "models").items():
        tokens = table_at(figures, "tokens")
        names = ("prompt", "candidates", "total") if tokens else ("input_tokens", "output_tokens", "total_tokens")
        prompt, output, total, cached = (_tokens(tokens or figures, name) for name in (*names, "cached"))
        counts.append(_gemini("", model, prompt=prompt, cached=cached, output=output, total=total))
    return counts


def _gemini_session(record: Json, session: str) -> list[Count]:
    messages = record.get("messages")
    counts = []
    for message in messages if isinstance(messages, list) else [record]:
        if at(message, "type") == "gemini" and (tokens := table_at(message, "tokens")):
            prompt, output, total, cached = (_tokens(tokens, name) for name in ("input", "output", "total", "cached"))
            key, model = text_at(message, "id"), text_at(message, "model")
            counts.append(_gemini(key, model, prompt=prompt, cached=cached, output=output, total=total))
    return counts


@dataclass
class _Format:
    name: str
    parse: Callable[[Json, str], list[Count]]
    is_one_run: bool = False
    counts: dict[object, Count] = field(default_factory=dict)


def read_usage(records: Iterable[Json]) -> Reading | None:
    """Read the usage by the first format that finds any tokens."""
    formats = [
        _Format("claude-json", _claude_json),
        _Format("claude-transcript", _claude_transcript),
        _Format("opencode-json", _opencode_json, is_one_run=True),
        _Format("codex-json", _codex_json),
        _Format("codex-rollout", _codex_rollout),
        _Format("gemini-json", _gemini_json, is_one_run=True),
        _Format("gemini-session", _gemini_session),
    ]
    session, first = "", ""
    for record in records:
        session = _session_of(record, session)
        first = first or repr(record)
        for each in formats:
            for count in each.parse(record, session):
                each.counts[count.key or len(each.counts)] = count
    for each in formats:
        if usage := add_up(list(each.counts.values()), each.name):
            return Reading(usage, session, first if each.is_one_run else "")
    return None


def _session_of(record: Json, so_far: str) -> str:
    if record.get("type") == "session_meta":
        return so_far or text_at(record, "payload", "id")  # A forked thread goes on with its parent's records.
    if agent := text_at(record, "agentId"):
        return f"agent {agent}"  # A Claude Code subagent's records carry its parent's session id.
    if so_far.startswith("agent "):
        return so_far
    names = ("session_id", "sessionId", "sessionID", "thread_id")
    return next(filter(None, (text_at(record, name) for name in names)), so_far)


def add_up(counts: Sequence[Count], usage_format: str) -> Usage | None:
    total = sum(each.total or each.input + each.output + each.cache_read + each.cache_write for each in counts)
    if not 0 < total <= TOKENS_MAX:
        return None
    models = dict.fromkeys(each.model for each in counts if _MODEL_NAME.fullmatch(each.model))
    return Usage(
        total_tokens=total,
        input_tokens=sum(each.input for each in counts),
        output_tokens=sum(each.output for each in counts),
        cache_read_tokens=sum(each.cache_read for each in counts),
        cache_write_tokens=sum(each.cache_write for each in counts),
        cost_usd=sum(each.cost_usd for each in counts) or None,
        model=", ".join(list(models)[:_MODELS_MAX]) or None,
        usage_format=usage_format,
    )
