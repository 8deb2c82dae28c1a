"""Codex CLI. It loads its home's AGENTS.md whatever the flags, so it gets a home of its own."""

import base64
import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import tomli_w

from verdictd.daemon.host.agent_folders import codex_home
from verdictd.daemon.host.agents.base import TOOL_SERVER, AgentCli, Failure, Launch, Start, failure
from verdictd.daemon.host.agents.settings import json_bytes, json_object, read_settings
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.usage.records import Json, at, table_at, text_at
from verdictd.protocol.review.verdict import SCHEMA

_CATALOG_TIMEOUT_S = 60
_LOGIN_SETTINGS = (
    *("model", "model_reasoning_effort", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
_FEATURES_OFF = (
    *("shell_tool", "view_image", "image_generation", "goals", "hooks", "memories", "plugins", "apps"),
    *("shell_snapshot", "daemon_auto_start", "unbounded_connection_retries"),
)
_ISOLATION = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "tool_output_token_limit": 20_000,  # For a model that is not in its catalog, it would cut our pages at 10 kB.
    "skills": {"include_instructions": False},
    "agents": {"enabled": False},
    "tools": {"experimental_request_user_input": {"enabled": False}},
    "features": dict.fromkeys(_FEATURES_OFF, False),
}
# No flag removes these tools, and the errors of apply_patch tell what is in any file on the machine.
_NO_TOOLS_OF_ITS_OWN: Json = {
    **dict.fromkeys(("apply_patch_tool_type", "tool_mode", "multi_agent_version")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_STATUS = re.compile(r"status:? (\d{3})\b")


class Codex(AgentCli):
    name = "codex"
    vendor_words = ("codex", "openai", "gpt", "chatgpt")
    login_variables = ("CODEX_API_KEY", "CODEX_CA_CERTIFICATE")
    login_advice = 'Run `codex login`, with `cli_auth_credentials_store = "file"` (its default).'
    refreshes_ahead_s = 240

    def _settings(self) -> Json:
        settings = read_settings(codex_home() / "config.toml")
        settings |= table_at(settings, "profiles", text_at(settings, "profile"))
        return {name: settings[name] for name in _LOGIN_SETTINGS if name in settings}

    def _has_login(self, env: Mapping[str, str]) -> bool:
        has_own_provider = self._settings().get("model_provider", "openai") != "openai"
        return bool(env.get("CODEX_API_KEY")) or (codex_home() / "auth.json").exists() or has_own_provider

    def login_files(self, env: Mapping[str, str]) -> dict[str, Path]:
        return {"auth.json": codex_home() / "auth.json"}

    def lendable(self, content: bytes) -> bytes:
        login = json_object(content)
        tokens = table_at(login, "tokens")
        return json_bytes(login | ({"tokens": tokens | {"refresh_token": ""}} if tokens else {}))

    def expires_at(self, login: Json, start: Start) -> float | None:
        """Only the token itself says so, in its claims."""
        with suppress(ValueError, LookupError, TypeError):
            claims = text_at(login, "tokens", "access_token").split(".")[1]
            return float(json_object(base64.urlsafe_b64decode(f"{claims}=="))["exp"])
        return None

    def as_refresher(self, start: Start) -> Launch:
        return Launch([start.program, "debug", "models"], {**start.env, "CODEX_HOME": str(codex_home())})

    def as_reviewer(self, start: Start, tool_command: Sequence[str]) -> Launch:
        server = {
            "command": tool_command[0],
            "args": tool_command[1:],
            "required": True,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": start.timeout_s,
        }
        catalog = start.write("models.json", _catalog(start, self._own_environment(start)))
        settings = _ISOLATION | {"mcp_servers": {TOOL_SERVER: server}, "model_catalog_json": catalog}
        return self._launch(start, settings, ["--output-schema", start.write("schema.json", SCHEMA)])

    def as_executor(self, start: Start) -> Launch:
        features = dict.fromkeys(("daemon_auto_start", "unbounded_connection_retries"), False)
        return self._launch(
            start, {"approval_policy": "never", "sandbox_mode": "danger-full-access", "features": features}, []
        )

    def _own_environment(self, start: Start) -> dict[str, str]:
        settings = self._settings()
        key = text_at(settings, "model_providers", text_at(settings, "model_provider"), "env_key")
        env = {**start.env, "HOME": str(start.own_home), "CODEX_HOME": str(start.own_home)}
        return env | ({key: os.environ[key]} if key in os.environ else {})

    def _launch(self, start: Start, settings: Mapping[str, object], options: Sequence[str]) -> Launch:
        model = {"model": start.model} if start.model else {}
        start.write("config.toml", tomli_w.dumps({**self._settings(), **model, **settings}))
        flags = ("--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules")
        return Launch([start.program, "exec", *flags, *options, "-"], self._own_environment(start))

    def read_answer(self, records: Iterable[Json]) -> str | Failure | None:
        answer: str | Failure | None = None
        for record in records:
            if record.get("type") in ("error", "turn.failed"):
                message = text_at(record, "message") or text_at(record, "error", "message")
                status = _STATUS.search(message)
                answer = failure(message, status and int(status[1]))
            elif record.get("type") == "item.completed":
                # An `error` may only have announced a retry, which has now worked.
                if at(record, "item", "type") == "agent_message":
                    answer = text_at(record, "item", "text")
                elif at(record, "item", "type") == "mcp_tool_call":
                    answer = None
        return answer


def _catalog(start: Start, env: Mapping[str, str]) -> Json:
    argv = [start.program, "debug", "models", "--bundled"]
    try:
        done = subprocess.run(
            argv, env=env, cwd=start.own_home, input=b"", capture_output=True, timeout=_CATALOG_TIMEOUT_S
        )
        return {"models": [model | _NO_TOOLS_OF_ITS_OWN for model in json.loads(done.stdout)["models"]]}
    except subprocess.TimeoutExpired, ValueError, LookupError, TypeError:
        raise SetupError(
            "`codex debug models --bundled` lists no models. Run it to see why, or update Codex."
        ) from None
