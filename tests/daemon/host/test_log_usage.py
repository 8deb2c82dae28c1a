"""log_usage, on records shaped like the CLIs' own. tests/agents/ does the same with what the real CLIs write."""

import json
import os

import pytest

from tests.support.project import refused
from tests.support.usage_samples import GEMINI, RESULT, ROLLOUT, reply, step, turn
from verdictd.daemon.host.usage.records import FILE_BYTES_MAX
from verdictd.daemon.host.usage.sources import read_file, read_session


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def log(project):
    def call(task_id, text=None, **fields):
        if text is not None:
            (project.folder / "usage.json").write_text(text)
            fields["usage_file"] = str(project.folder / "usage.json")
        fields = {"project": project.name, "role": "executor", "source": "headless"} | fields
        return project.agent.call("log_usage", task_id=task_id, **fields)

    return call


@pytest.mark.parametrize(
    ("text", "usage_format", "parts", "cost", "model"),
    [
        (lines(reply("a", 1), reply("a", 5), reply("b", 2)), "claude-transcript", (20, 7, 6, 0), None, "opus"),
        (lines(reply("a", 5), RESULT), "claude-json", (10, 5, 0, 2), 0.5, "opus, haiku"),
        (json.dumps([RESULT | {"modelUsage": {"opus": {}}}]), "claude-json", (1, 0, 0, 0), 0.5, "opus"),
        (lines(step("a"), step("b")), "opencode-json", (20, 10, 6, 4), 0.5, None),
        (lines({"thread_id": "t"}, turn(8), turn(13)), "codex-json", (10, 5, 3, 0), None, None),
        ("a warning\n" + lines(turn("many")), "codex-json", (0, 5, 3, 0), None, None),
        (lines(*ROLLOUT), "codex-rollout", (10, 5, 3, 0), None, "gpt"),
        (json.dumps(GEMINI, indent=2), "gemini-json", (10, 5, 3, 0), None, "pro"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("as_saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_each_format(tmp_path, as_saved, text, usage_format, parts, cost, model):
    (tmp_path / "usage").write_bytes(as_saved(text).encode())
    usage = read_file(tmp_path / "usage").usage
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens) == parts
    assert (usage.total_tokens, usage.usage_format, usage.cost_usd, usage.model) == (
        sum(parts),
        usage_format,
        cost,
        model,
    )


def test_numbers_add_up_by_role(project, log):
    task_id = project.take()
    assert "cost_usd" not in log(task_id, input_tokens=10, output_tokens="5")["usage"]
    assert log(task_id, total_tokens=100, input_tokens=1, cost_usd=0.1234567, role="acceptance") == {
        "recorded": True,
        "task_id": task_id,
        "role": "acceptance",
        "total_tokens": 100,
        "usage": {
            "total_tokens": 115,
            "input_tokens": 11,
            "output_tokens": 5,
            "cache_read_tokens": None,
            "cache_write_tokens": None,
            "cost_usd": 0.123457,
            "records": 2,
            "by_role": {"executor": 15, "acceptance": 100},
        },
    }


def test_a_session_counts_once_and_each_task_gets_its_share(project, log):
    first, second, session = project.take(), project.take(), project.name
    early = lines(reply("a", 7, session))
    assert [log(first, early)["usage"]["total_tokens"] for _ in range(2)] == [20, 20]
    later = early + lines(reply("b", 17, session))
    assert log(second, later)["usage"]["total_tokens"] == 30
    usage = log(first, later)["usage"]
    assert (usage["total_tokens"], usage["records"]) == (20, 1)
    subagent = lines(reply("c", 2, session, agentId=session))
    assert log(first, subagent)["usage"]["total_tokens"] == 35


def test_each_run_of_a_resumed_session_counts_once(project, log):
    task_id = project.take()
    runs = [lines(step(step_id, project.name)) for step_id in "aba"]
    assert [log(task_id, run)["usage"]["cost_usd"] for run in runs] == [0.25, 0.5, 0.5]


def test_refusals(project, log):
    task_id = project.take()
    with refused("bad_transition"):
        log(project.draft(), total_tokens=1)
    for fields in (
        {},
        {"cost_usd": 1},
        {"total_tokens": -1},
        {"total_tokens": 1, "role": "author"},
        {"cost_usd": 1, "usage_file": "/nowhere"},
        {"session": {"client": "claude-code", "id": "../*"}},
    ):
        with refused("invalid_argument"):
            log(task_id, **fields)
    assert "UsageRecorded" not in project.event_types(task_id)


def test_a_path_is_read_only_as_a_usage_file(project, log):
    task_id, pipe, huge = project.take(), project.folder / "pipe", project.folder / "huge"
    with refused("invalid_argument") as caught:
        log(task_id, '{"password": "hunter2"}\nhunter2')
    assert "hunter2" not in caught.value.message
    os.mkfifo(pipe)
    for path in (pipe, project.folder, project.folder / "missing", "/a\0b"):
        with refused("not_found"):
            log(task_id, usage_file=str(path))
    huge.touch()
    os.truncate(huge, FILE_BYTES_MAX + 1)
    with refused("too_large"):
        log(task_id, usage_file=str(huge))


def test_subagents_are_found_by_their_own_names(tmp_path, monkeypatch):
    source = {"subagent": {"thread_spawn": {"agent_path": "/root/fix"}}}
    rollout = lines({"type": "session_meta", "payload": {"id": "t", "source": source}}, *ROLLOUT)
    for name, text in {
        "projects/app/s1/subagents/agent-a7.jsonl": lines(reply("a", 7, agentId="a7")),
        "sessions/2027/01/02/rollout-2027-01-02T10-00-00-t.jsonl": rollout,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert read_session("claude-code", "a7").usage.total_tokens == 20
    assert read_session("codex", "/root/fix") == read_session("codex", "t")
    for client in ("claude-code", "codex", "gemini", "opencode"):
        with refused("not_found"):
            read_session(client, "unknown")
