"""Claude Code. Its flags keep out all that is in the person's home, so a reviewer can run there to use a keychain."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from verdictd.daemon.host.agent_folders import claude_home
from verdictd.daemon.host.agents.base import TOOL, TOOL_SERVER, AgentCli, Failure, Launch, Start, failure
from verdictd.daemon.host.agents.settings import json_bytes, json_object, read_settings, seconds_of
from verdictd.daemon.host.usage.records import Json, table_at, text_at
from verdictd.protocol.review.verdict import SCHEMA

_EXECUTOR_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,WebFetch,WebSearch"
_LOGIN = ".credentials.json"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", *_CLOUDS)


class Claude(AgentCli):
    name = "claude"
    vendor_words = ("claude", "anthropic", "opus", "sonnet", "haiku")
    login_variables = (
        "ANTHROPIC_*",
        "CLAUDE_CONFIG_DIR",
        "AWS_REGION",
        "AWS_PROFILE",
        "CLOUD_ML_REGION",
        *_CREDENTIALS,
    )
    login_advice = "Run `claude auth login`."
    refreshes_ahead_s = 240

    def _settings(self) -> Json:
        return read_settings(claude_home() / "settings.json")

    def _stored_variables(self) -> Mapping[str, str]:
        return {name: str(value) for name, value in table_at(self._settings(), "env").items()}

    def _has_login(self, env: Mapping[str, str]) -> bool:
        if any(map(env.get, _CREDENTIALS)) or (claude_home() / _LOGIN).exists():
            return True
        # On macOS the secret is in the keychain, and only the account is on disk.
        state = read_settings(Path(env.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json"))
        return bool(state.get("oauthAccount") or state.get("primaryApiKey"))

    def login_files(self, env: Mapping[str, str]) -> dict[str, Path]:
        return {} if any(map(env.get, _CREDENTIALS)) else {_LOGIN: claude_home() / _LOGIN}

    def lendable(self, content: bytes) -> bytes:
        """The file also has the logins of the person's MCP servers."""
        login = table_at(json_object(content), "claudeAiOauth")
        return json_bytes({"claudeAiOauth": login | {"refreshToken": ""}} if login else {})

    def expires_at(self, login: Json, start: Start) -> float | None:
        tokens = table_at(login, "claudeAiOauth")
        return seconds_of(tokens.get("expiresAt")) if tokens.get("refreshToken") else None

    def as_refresher(self, start: Start) -> Launch:
        return Launch([start.program, "auth", "status"], {**start.env, "DISABLE_AUTOUPDATER": "1"})

    def as_reviewer(self, start: Start, tool_command: Sequence[str]) -> Launch:
        server = {"command": tool_command[0], "args": tool_command[1:], "timeout": start.timeout_ms}
        options = [
            *("--json-schema", json.dumps(SCHEMA), "--setting-sources", "", "--disable-slash-commands"),
            *("--mcp-config", start.write("mcp.json", {"mcpServers": {TOOL_SERVER: server}})),
            *("--tools", "", "--allowedTools", f"mcp__{TOOL_SERVER}__{TOOL}"),
        ]
        switches = {f"CLAUDE_CODE_DISABLE_{each}": "1" for each in ("AUTO_MEMORY", "ATTACHMENTS", "GIT_INSTRUCTIONS")}
        has_own_login = any(map(start.env.get, _CREDENTIALS)) or (start.own_home / _LOGIN).exists()
        folder = {"CLAUDE_CONFIG_DIR": str(start.own_home)} if has_own_login else {}
        return self._launch(start, options, switches | folder)

    def as_executor(self, start: Start) -> Launch:
        options = ["--setting-sources", "project", "--allowedTools", _EXECUTOR_TOOLS]
        return self._launch(start, options, {"CLAUDE_CONFIG_DIR": str(start.own_home)})

    def _launch(self, start: Start, options: Sequence[str], env: Mapping[str, str]) -> Launch:
        model = start.model or start.env.get("ANTHROPIC_MODEL") or text_at(self._settings(), "model")
        argv = [
            *(start.program, "-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
            *(*options, "--strict-mcp-config", "--permission-mode", "dontAsk"),
            *([f"--model={model}"] if model else []),
        ]
        # Its own retries take minutes, and the daemon waits out an outage without holding a place in the queue.
        return Launch(argv, {"CLAUDE_CODE_MAX_RETRIES": "3", **start.env, **env, "DISABLE_AUTOUPDATER": "1"})

    def read_answer(self, records: Iterable[Json]) -> str | Failure | None:
        answer: str | Failure | None = None
        for record in records:
            if record.get("type") == "result":
                answer = _result(record)
            elif record.get("subtype") == "api_retry":
                answer = failure(f"API error: {record.get('error')}", record.get("error_status") or 503)
            elif record.get("type") == "assistant":
                answer = None
        return answer


def _result(record: Json) -> str | Failure:
    if record.get("is_error") or record.get("subtype") != "success":
        message = text_at(record, "result") or f"{record.get('subtype')}: {record.get('errors')}"
        status = 503 if record.get("api_error") == "connection_failed" else record.get("api_error_status")
        return failure(message, status)
    structured = table_at(record, "structured_output")
    return json.dumps(structured) if structured else text_at(record, "result")
