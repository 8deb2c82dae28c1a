"""What can be told about the agent CLIs without starting one. tests/agents/ runs the real ones."""

import json
import os
import tomllib

import pytest

from verdictd.daemon.host.agents import AGENT_CLIS, pick_auto
from verdictd.daemon.host.agents.base import Failure, Start
from verdictd.daemon.host.agents.settings import read_settings
from verdictd.daemon.host.home import SetupError


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Writes files into an otherwise empty HOME. Those in bin/ are on PATH, and nothing else is."""
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": str(tmp_path / "bin")})

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
            (tmp_path / name).chmod(0o755)

    return write


def launch(name, tmp_path):
    cli, own_home = AGENT_CLIS[name], tmp_path / "own"
    own_home.mkdir()
    return cli.as_reviewer(Start(cli.program() or name, None, cli.environment(), own_home, 60), ["tool"])


def test_auto_prefers_a_login_and_then_another_vendor(home):
    assert pick_auto() is None
    home({"bin/claude": "", "bin/codex": "", "bin/gemini": ""})
    assert [pick_auto(hints).name for hints in ([], ["inline", "claude-code"], ["Opus 5"])] == [
        "claude",
        "codex",
        "codex",
    ]
    home({".claude/.credentials.json": "{}"})
    assert pick_auto(["claude-code"]).name == "claude"
    home({".gemini/.env": "export GEMINI_API_KEY='made-up'\r\n"})
    assert pick_auto(["claude-code"]).name == pick_auto(taken=["claude"]).name == "gemini"


def test_a_cli_gets_only_its_own_keys(home):
    os.environ |= {"ANTHROPIC_API_KEY": "a", "GEMINI_API_KEY": "g", "DATABASE_URL": "d", "EXTRA": "e"}
    home({".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": "u", "NODE_OPTIONS": "--require x"}})})
    given = AGENT_CLIS["claude"].environment(["EXTRA"])
    assert given.keys() - {"HOME", "PATH"} == {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "EXTRA"}


def test_opencode_takes_its_provider_from_settings_as_people_save_them(home, tmp_path):
    os.environ |= {"MY_KEY": "k", "OTHER": "o"}
    options = '{"baseURL": "http://localhost//v1", "apiKey": "{env:MY_KEY}", "token": "{file:~/token}",}'
    text = f'\ufeff{{ // mine\r\n"model": "p/m", /* old */ "provider": {{"p": {options}}}, "plugin": ["x"],\r\n}}'
    home({".config/opencode/opencode.jsonc": text})
    env = launch("opencode", tmp_path).env
    settings = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    assert (settings["model"], "plugin" in settings, env["MY_KEY"], "OTHER" in env) == ("p/m", False, "k", False)
    assert settings["provider"]["p"]["baseURL"] == "http://localhost//v1"
    assert settings["provider"]["p"]["token"] == f"{{file:{tmp_path}/token}}"


def test_opencode_is_never_left_to_choose_a_model(home, tmp_path):
    with pytest.raises(SetupError, match="has no model"):
        launch("opencode", tmp_path)


def test_codex_takes_its_provider(home, tmp_path):
    os.environ["MY_KEY"] = "k"
    provider = 'model_providers."my.host" = {name = "Мой \\"хост\\"", env_key = "MY_KEY", query_params = {v = "1"}}'
    settings = f'model_provider = "my.host"\nnotify = ["x"]\n{provider}'
    home({".codex/config.toml": settings, ".codex/auth.json": "{}", "bin/codex": """#!/bin/sh\necho '{"models":[]}'"""})
    assert launch("codex", tmp_path).env["MY_KEY"] == "k"
    own = tomllib.loads((tmp_path / "own/config.toml").read_text())
    assert (own["model_providers"], "notify" in own) == (tomllib.loads(provider)["model_providers"], False)


def test_broken_settings_are_named(home, tmp_path):
    home({".gemini/settings.json": "{oops"})
    assert not AGENT_CLIS["gemini"].is_logged_in()
    with pytest.raises(SetupError, match=r"settings\.json: .* line 1"):
        launch("gemini", tmp_path)


ANSWER = {"type": "item.completed", "item": {"type": "agent_message", "text": "an answer"}}
RETRY = {"type": "error", "message": "Reconnecting... 1/5 (stream disconnected before completion)"}


@pytest.mark.parametrize(
    ("name", "records", "exit_code", "expected"),
    [
        ("claude", [{"type": "result", "subtype": "success", "is_error": True, "result": "Oops"}], 0, "error"),
        ("claude", [{"type": "result", "is_error": True, "result": "You've hit your weekly limit"}], 1, "outage"),
        ("claude", [{"type": "system", "subtype": "api_retry", "error_status": 529}], None, "outage"),
        ("codex", [RETRY, ANSWER], 0, "an answer"),
        ("codex", [RETRY], None, "outage"),
        ("codex", [ANSWER], 1, "error"),
        ("codex", [ANSWER], None, "error"),
        ("codex", [ANSWER, {"type": "turn.failed", "error": {"message": "You’ve hit your usage limit"}}], 0, "outage"),
        ("gemini", [{"type": "result", "status": "error"}], 0, "error"),
        ("opencode", [{"type": "text", "part": {"text": "Let me look."}}, {"type": "step_start"}], 0, "error"),
        ("opencode", [{"type": "error", "error": {"data": {"message": "No", "statusCode": 403}}}], 0, "login"),
    ],
)
def test_an_exit_code_alone_decides_nothing(name, records, exit_code, expected):
    outcome = AGENT_CLIS[name].outcome(records, exit_code, "")
    assert (outcome.kind if isinstance(outcome, Failure) else outcome) == expected


@pytest.mark.parametrize(
    ("text", "read"),
    [("", {}), ("// nothing yet\n", {}), ('\ufeff{"a": "//b", /* c */ "d": [1,],}\r\n', {"a": "//b", "d": [1]})],
)
def test_settings_may_have_comments_and_last_commas(tmp_path, text, read):
    (tmp_path / "settings.json").write_text(text)
    assert read_settings(tmp_path / "settings.json") == read


def test_broken_settings_are_not_quoted(tmp_path):
    (tmp_path / "settings.json").write_text('{"key": "hunter2",\n "a" 1}')
    with pytest.raises(SetupError, match="line 2") as caught:
        read_settings(tmp_path / "settings.json")
    assert "hunter2" not in str(caught.value)
