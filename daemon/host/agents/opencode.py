"""OpenCode. It loads the instructions, servers and plugins in its home, so it gets a home of its own."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from verdictd.daemon.host.agent_folders import opencode_config, opencode_data, opencode_state
from verdictd.daemon.host.agents.base import TOOL, TOOL_SERVER, AgentCli, Failure, Launch, Start, failure
from verdictd.daemon.host.agents.settings import json_bytes, json_object, read_settings, seconds_of
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.usage.records import Json, at, table_at, text_at

_LOGIN_SETTINGS = ("model", "provider", "enabled_providers", "disabled_providers")
_ISOLATION = {f"OPENCODE_DISABLE_{each}": "1" for each in ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")}
_VARIABLE = re.compile(r"\{env:(\w+)\}")
_FILE = re.compile(r"(?<=\{file:)[^}]+")


class OpenCode(AgentCli):
    name = "opencode"
    vendor_words = ("opencode",)
    login_variables = ("OPENCODE_API_KEY",)
    login_advice = "Run `opencode auth login`, or name your provider's key in `env` of this agent in config.toml."

    def _settings(self) -> Json:
        settings: Json = {}
        for name in ("config.json", "opencode.json", "opencode.jsonc"):
            settings |= read_settings(opencode_config() / name)
        return {name: settings[name] for name in _LOGIN_SETTINGS if name in settings}

    def _has_login(self, env: Mapping[str, str]) -> bool:
        stored = read_settings(opencode_data() / "auth.json")
        return bool(stored or self._settings().get("provider") or env.get("OPENCODE_API_KEY"))

    def login_files(self, env: Mapping[str, str]) -> dict[str, Path]:
        return {"opencode/auth.json": opencode_data() / "auth.json"}

    def lendable(self, content: bytes) -> bytes:
        """A login with no end, such as GitHub's, sends its `refresh` as the key, and does not spend it."""
        logins = json_object(content)
        spendable = {name: table_at(logins, name) for name in logins if at(logins, name, "expires")}
        return json_bytes(logins | {name: login | {"refresh": ""} for name, login in spendable.items()})

    def expires_at(self, login: Json, start: Start) -> float | None:
        return seconds_of(at(login, self._model(start).partition("/")[0], "expires"))

    def as_refresher(self, start: Start) -> Launch:
        """It refreshes only for a request to a model, so this spends a few tokens."""
        launch = self._launch(
            start, {"permission": {"*": "deny"}}, _ISOLATION | {"XDG_DATA_HOME": str(opencode_data().parent)}
        )
        return Launch([*launch.argv, "Say OK."], launch.env)

    def as_reviewer(self, start: Start, tool_command: Sequence[str]) -> Launch:
        server = {"type": "local", "command": tool_command, "timeout": start.timeout_ms}
        tools = {"permission": {"*": "deny", f"{TOOL_SERVER}_{TOOL}": "allow"}, "mcp": {TOOL_SERVER: server}}
        return self._launch(start, tools, _ISOLATION | {"XDG_DATA_HOME": str(start.own_home)})

    def as_executor(self, start: Start) -> Launch:
        folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(start.own_home))
        return self._launch(start, {"permission": {"*": "allow", "question": "deny"}}, folders)

    def _model(self, start: Start) -> str:
        return start.model or text_at(self._settings(), "model") or _last_used_model()

    def _launch(self, start: Start, tools: Json, own_env: Mapping[str, str]) -> Launch:
        settings, model = self._settings(), self._model(start)
        if not model:
            # Left to choose, it may send the code to a free hosted model that the person has never used.
            raise SetupError('OpenCode has no model. Use it once, or set `model = "provider/model"` in config.toml.')
        settings |= tools | {"model": model, "share": "disabled", "snapshot": False, "autoupdate": False}
        # Its settings can refer to a key by a variable, or by a path from the person's own folders.
        content = _FILE.sub(lambda path: str(opencode_config() / Path(path[0]).expanduser()), json.dumps(settings))
        env = {
            **start.env,
            **{name: os.environ[name] for name in _VARIABLE.findall(content) if name in os.environ},
            **own_env,
            "HOME": str(start.own_home),
            "OPENCODE_DB": ":memory:",
            "OPENCODE_CONFIG_CONTENT": content,
        }
        return Launch([start.program, "run", "--format", "json", "--pure", "--title", "verdictd"], env)

    def read_answer(self, records: Iterable[Json]) -> str | Failure | None:
        answer: str | Failure | None = None
        for record in records:
            if record.get("type") == "text":
                answer = text_at(record, "part", "text")
            elif record.get("type") == "step_start":
                answer = None
            elif record.get("type") == "error":
                message = text_at(record, "error", "data", "message") or text_at(record, "error", "name")
                answer = failure(message, at(record, "error", "data", "statusCode"))
        return answer


def _last_used_model() -> str:
    match read_settings(opencode_state() / "model.json").get("recent"):
        case [{"providerID": provider, "modelID": model}, *_]:
            return f"{provider}/{model}"
    return ""
