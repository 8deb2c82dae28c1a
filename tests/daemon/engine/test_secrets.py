"""The person's secrets beside real runs. Every key here is made up."""

import json

import pytest

from tests.support.autopilot import BRANCH, offer, settled, turn_on
from tests.support.daemon import TestDaemon
from tests.support.gate import QUICK_START, WITH_JUNIT, note, outcome, output_of
from tests.support.project import Project, says

KEY = "sk_q7Zr2LmX9vTb4KdW8nYc3HpF6sJg1AeU5oRi"
DOTENV = f"DEBUG=true\nDB_HOST=db.internal.invalid\nPAYMENTS_KEY={KEY}\nDB_PASSWORD='hunter 2+2'\n"
PRINTS_A_FIXTURE = """
import pytest

@pytest.fixture
def settings():
    return dict(line.strip().split("=") for line in open(".env"))

@pytest.fixture
def key(settings):
    return settings["PAYMENTS_KEY"]

def test_it(key, settings):
    print(settings)
    assert key + key == open("app.txt").read()
"""


def keep_briefs(project, verdict="accept"):
    brief = project.folder / "brief"
    project.reviewer(f"cat >> {brief}\n{says(verdict)}")
    return brief


def all_that_is_kept(project, *task_ids):
    """The journal, the logs, the export, and what an agent is told."""
    home = project.daemon.home
    files = [*home.root.glob("journal.db*"), home.log, *home.run_logs.iterdir(), *project.folder.glob("brief")]
    told = [project.agent.call("get_task", task_id=each, full=True) for each in task_ids]
    return "".join(
        [*(file.read_text(errors="replace") for file in files), project.daemon.cli("export").stdout, json.dumps(told)]
    )


def pieces_of(key, text):
    return [key[start : start + 8] for start in range(len(key) - 7) if key[start : start + 8] in text]


@pytest.fixture
def project(own_daemon):
    with Project(own_daemon, files={"app.txt": "one\n", ".gitignore": ".env\n__pycache__\n"}) as project:
        project.repo.write({".env": DOTENV})
        yield project


def test_a_copied_value_that_a_failing_test_prints_is_kept_nowhere(project):
    project.policy(copy=[".env"], env=QUICK_START)
    task = project.review({"test_it.py": PRINTS_A_FIXTURE}, checks=[WITH_JUNIT])
    kept = all_that_is_kept(project, task["task_id"])
    assert (outcome(task), "[hidden]" in kept, "'DEBUG': 'true'" in kept) == ("REWORK", True, True)
    assert (pieces_of(KEY, kept), "hunter 2" in kept, "db.internal" in kept) == ([], False, False)


def test_a_key_that_an_author_pastes_is_hidden_and_its_work_is_flagged(project):
    project.policy(copy=[".env"])
    brief, task_id = keep_briefs(project), project.take(checks=["true"])
    project.report(task_id, {"app.txt": f"use {KEY}\n"}, report=f"It works with {KEY}.")
    assert "PAYMENTS_KEY in .env" in note(project, project.wait(task_id))
    assert ("use [hidden]" in brief.read_text(), "It works with [hidden]." in brief.read_text()) == (True, True)
    diff = project.person.call("task_diff", task_id=task_id)["diff"]
    assert pieces_of(KEY, all_that_is_kept(project, task_id) + diff) == []


@pytest.mark.parametrize(
    "script", ["cp .env settings.txt", "grep KEY .env | cut -d= -f2 >> app.txt", "tar cf a.tar .env"]
)
def test_an_executors_copy_of_a_secret_does_not_land(project, script):
    turn_on(project, {"copy": [".env"]})
    task = settled(project, offer(project, script))
    assert (task["needs_user"], "in .env" in task["inbox"]["detail"]) == ("executor_failed", True)
    assert project.repo.git("branch", "--list", BRANCH, "--no-merged", "main") == ""
    assert pieces_of(KEY, all_that_is_kept(project, task["task_id"])) == []


def test_honest_work_may_name_a_setting_and_an_ordinary_value(project):
    turn_on(project, {"copy": [".env"]})
    task = settled(project, offer(project, "echo 'Set PAYMENTS_KEY, DEBUG=true, db.internal.invalid' > app.txt"))
    assert (task["status"], task["landing"]["state"]) == ("ACCEPTED", "landed")


def test_proxy_and_registry_secrets_are_absent_or_hidden(tmp_path):
    files = {
        ".cargo/config.toml": '[env]\nDEPLOY = "cargo-env-4f9a"\n[source.mirror]\nregistry = "https://c.invalid/"',
        ".config/pip/pip.conf": "[global]\nindex-url = https://p.invalid/Xk29fLq81ZpR7/a/simple/\nlog = pip-log-77c1",
        ".npmrc": "registry=https://n.invalid/\n//n.invalid/:_authToken=npm-8d2k4j6h\ninit-author-email=npm-mail-3e5",
        ".yarnrc.yml": "npmScopes:\n  a:\n    npmRegistryServer: https://y.invalid\n    npmAuthToken: yarn-5t7y9u1i",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    env = {"HOME": str(tmp_path), "HTTPS_PROXY": "http://me:proxy-p%40ss-6b3d@proxy.invalid:3128"}
    with TestDaemon(env=env) as daemon, Project(daemon) as project:
        printing = f"env | grep -i proxy; cd; tail -n 9 {' '.join(files)}"
        shown = output_of(project, "cat seen", setup=[f"({printing}) | tee seen"])
        for needed in (
            "proxy.invalid:3128",
            "https://c.invalid/",
            "https://n.invalid/",
            "https://y.invalid",
            "index-url",
        ):
            assert needed in shown
        brief = keep_briefs(project)
        project.policy(network=True)
        task = project.review(checks=[printing])
        kept = all_that_is_kept(project, task["task_id"])
        assert "proxy.invalid" in brief.read_text()
        secrets = ["cargo-env", "Xk29fLq81ZpR7", "pip-log", "npm-8d2k", "npm-mail", "yarn-5t7y", "ss-6b3d"]
        assert [each for each in secrets if each in kept] == []


def test_untracked_secrets_are_named_and_not_sent(project):
    names = [".env-prod", ".dev.vars", "terraform.tfstate", "kubeconfig", "token.json", "id_ed25519_work"]
    by_content = {
        "notes.txt": f"the deploy one: ghp_{KEY[3:]}\n",
        "deploy/prod.yaml": f"db:\n  password: {KEY}\n",
        "local_settings.py": f'SECRET_KEY = "{KEY}"\n',
        "server": f"-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY[3:] * 2}\n-----END OPENSSH PRIVATE KEY-----\n",
        "connect.sh": f"psql postgres://app:{KEY}@db.invalid/app\n",
    }
    ordinary = {
        "tokens.py": 'TOKEN_KEY = "access_token"\nHEAD = "-----BEGIN RSA PRIVATE KEY-----"\n',
        "Keys.kt": "privateKey = x25519.X25519PrivateKey\n",
        "compose.yaml": "password: ${DB_PASSWORD}\n",
        ".env.example": "API_KEY=your-key-here\n",
    }
    secret = dict.fromkeys(names, "held-back\n") | {name: f"{text}held-back" for name, text in by_content.items()}
    brief = keep_briefs(project)
    project.review(secret | {name: f"{text}# sent {name}\n" for name, text in ordinary.items()})
    assert ("held-back" in brief.read_text(), pieces_of(KEY, brief.read_text())) == (False, [])
    assert [name for name in secret if name not in brief.read_text()] == []
    assert [name for name in ordinary if f"# sent {name}" not in brief.read_text()] == []
