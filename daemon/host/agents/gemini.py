"""Gemini CLI. Nothing turns its home's GEMINI.md off, so it gets a home of its own."""

import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dotenv import dotenv_values

from verdictd.daemon.host.agent_folders import gemini_home
from verdictd.daemon.host.agents.base import TOOL, TOOL_SERVER, AgentCli, Failure, Launch, Start, failure
from verdictd.daemon.host.agents.settings import read_settings
from verdictd.daemon.host.textfiles import read_text
from verdictd.daemon.host.usage.records import Json, text_at

_LOGIN_FILES = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json")
_STATUS = re.compile(r'(?:"code\\*": ?|status:? )(\d{3})\b')
_POLICY = f"""
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
mcpName = "{TOOL_SERVER}"
toolName = "{TOOL}"
decision = "allow"
priority = 950
"""


class Gemini(AgentCli):
    name = "gemini"
    vendor_words = ("gemini", "google")
    login_variables = (
        *("GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_FORCE_*FILE_STORAGE", "GOOGLE_API_KEY", "GOOGLE_*_BASE_URL"),
        *("GOOGLE_CLOUD_PROJECT*", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_*", "GOOGLE_APPLICATION_CREDENTIALS"),
    )
    login_advice = "Run `gemini` and sign in, or put GEMINI_API_KEY into ~/.gemini/.env."

    def _settings(self) -> Json:
        return read_settings(gemini_home() / "settings.json")

    def _stored_variables(self) -> Mapping[str, str]:
        path = gemini_home() / ".env"
        stored = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False) if path.exists() else {}
        return {name: value for name, value in stored.items() if value and name not in os.environ}

    def _login_method(self, env: Mapping[str, str]) -> str:
        chosen = text_at(self._settings(), "security", "auth", "selectedType")
        return chosen or ("gemini-api-key" if env.get("GEMINI_API_KEY") else "")

    def _has_login(self, env: Mapping[str, str]) -> bool:
        return bool(self._login_method(env) or env.get("GOOGLE_GENAI_USE_VERTEXAI"))

    def login_files(self, env: Mapping[str, str]) -> dict[str, Path]:
        """Google's refresh tokens can be used again, so a copy refreshes by itself and harms nothing."""
        return {f".gemini/{name}": gemini_home() / name for name in _LOGIN_FILES}

    def as_reviewer(self, start: Start, tool_command: Sequence[str]) -> Launch:
        server = {"command": tool_command[0], "args": tool_command[1:], "timeout": start.timeout_ms}
        options = ["--allowed-mcp-server-names", TOOL_SERVER, "--policy", start.write("policy.toml", _POLICY)]
        return self._launch(start, {"mcpServers": {TOOL_SERVER: server | {"trust": True}}}, options)

    def as_executor(self, start: Start) -> Launch:
        return self._launch(start, {}, ["--approval-mode", "yolo"])

    def _launch(self, start: Start, servers: Json, options: Sequence[str]) -> Launch:
        method = self._login_method(start.env)
        settings = servers | {
            "skills": {"enabled": False},
            "hooksConfig": {"enabled": False},
            "experimental": {"enableAgents": False},
            "general": {"maxAttempts": 3, "enableAutoUpdate": False},
            "security": {"auth": {"selectedType": method} if method else {}},
        }
        start.write(".gemini/settings.json", settings)
        model = start.model or start.env.get("GEMINI_MODEL") or text_at(self._settings(), "model", "name")
        argv = [
            *(start.program, "-o", "stream-json", "--skip-trust", "-e", "none", *options),
            *([f"--model={model}"] if model else []),
        ]
        return Launch(argv, {**start.env, "GEMINI_CLI_HOME": str(start.own_home), "NO_BROWSER": "true"})

    def read_answer(self, records: Iterable[Json]) -> str | Failure | None:
        pieces: list[str] = []
        for record in records:
            if record.get("type") == "message" and record.get("role") == "assistant":
                pieces.append(text_at(record, "content"))
            elif record.get("type") == "tool_use":
                pieces.clear()
            elif record.get("type") == "result" and record.get("status") != "success":
                message = text_at(record, "error", "message") or "it reported an error"
                status = _STATUS.search(message)
                return failure(message, status and int(status[1]))
        return "".join(pieces)
