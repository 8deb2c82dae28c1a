import json
import shutil

from tests.support.daemon import TestDaemon
from tests.support.project import Project
from verdictd.daemon.doctor.reviewer_probes import unset_variables
from verdictd.daemon.host.config import AgentConfig, Config

BROKEN = """
[agents.lost]
command = ["no-such-reviewer"]
env = ["NO_SUCH_KEY"]
[notify]
desktop = true
"""


def doctor(daemon, **env):
    done = daemon.cli("doctor", "--json", env=env)
    findings = {finding["about"]: finding for finding in json.loads(done.stdout)["findings"]}
    problems = {about: finding for about, finding in findings.items() if finding["state"] == "problem"}
    assert done.returncode == bool(problems)
    assert all(finding["fix"] for finding in problems.values())
    return findings, problems


def test_a_healthy_daemon_and_then_a_damaged_one(own_daemon):
    findings, problems = doctor(own_daemon)
    assert problems.keys() <= {"disk"}
    assert {"socket", "config", "journal", "git", "sandbox", "disk", "reviewer script"} <= findings.keys()
    assert findings["reviewer auto"]["state"] == "note"

    home = own_daemon.home
    with Project(own_daemon) as project:
        project.draft(task_text="x" * 100_000)
    own_daemon.stop()
    with home.journal.open("r+b") as journal:
        journal.seek(journal.read().index(b"x" * 4000) // 4096 * 4096)
        journal.write(b"\xff" * 4)  # where a page of the text names the next one
    own_daemon.start()
    home.root.chmod(0o755)
    home.user_token.chmod(0o644)
    home.config.write_text("[review]\nconcurrency = 7")
    problems = doctor(own_daemon)[1]
    assert "damaged" in problems["journal"]["detail"]
    assert problems["socket"]["fix"] == f"chmod go= {home.user_token}"
    assert f"kill -HUP {own_daemon.process.pid}" in problems["config"]["fix"]


def test_it_sees_what_the_daemon_lacks_and_not_what_the_shell_has(tmp_path):
    for folder in ("daemon", "shell"):
        (tmp_path / folder).mkdir()
    (tmp_path / "shell/node").symlink_to(shutil.which("true"))
    (tmp_path / "daemon/codex").symlink_to(shutil.which("false"))
    (tmp_path / "daemon/gemini").write_text("#!/usr/bin/env node\n")
    (tmp_path / "daemon/gemini").chmod(0o755)
    env = {
        "GEMINI_API_KEY": "made-up",
        "PATH": str(tmp_path / "daemon"),
        "HOME": str(tmp_path),
        "CODEX_HOME": str(tmp_path),
        "CODEX_API_KEY": "",
    }
    with TestDaemon(tables=BROKEN, env=env) as daemon, Project(daemon) as project:
        project.policy(reviewers=["claude", "codex", "gemini", "nobody"])
        problems = doctor(daemon, PATH=str(tmp_path / "shell"))[1]
    expected = {
        "git": "could not run",
        "sandbox": "No check can run",
        "PATH": "not on the daemon's: node",
        "reviewer claude": "not on the daemon's PATH",
        "reviewer codex": "not logged in",
        "reviewer gemini": "does not start",
        "reviewer nobody": "no such reviewer",
        "reviewer lost": "no-such-reviewer is not found",
        "variables": "NO_SUCH_KEY",
        "notices by desktop": "is not found",
    }
    for about, detail in expected.items():
        assert detail in problems[about]["detail"]


def test_with_no_daemon_it_says_what_would_keep_one_from_starting(daemon, tmp_path):
    (tmp_path / "config.toml").write_text("\nsandbox = true")
    (tmp_path / "journal.db").write_text("This is not a database. " * 10)
    elsewhere = {"VERDICTD_HOME": str(tmp_path), "VERDICTD_SOCKET": str(daemon.folder / "nobody.sock")}
    problems = doctor(daemon, **elsewhere, HOME=str(tmp_path), XDG_CONFIG_HOME="")[1]
    assert "verdictd install" in problems["daemon"]["fix"]
    assert "line 2" in problems["config"]["detail"]
    assert "not a database" in problems["journal"]["detail"]


def test_a_glob_in_an_agents_env_is_unset_only_if_nothing_matches(monkeypatch):
    monkeypatch.setenv("MY_VENDOR_KEY", "made-up")
    config = Config(agents={"mine": AgentConfig(kind="opencode", env=("MY_VENDOR_*", "NOBODYS_*"))})
    assert [each.detail.rpartition(": ")[2] for each in unset_variables(config)] == ["NOBODYS_*."]
