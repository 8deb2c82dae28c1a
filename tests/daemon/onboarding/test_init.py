"""`verdictd init` against a real daemon. The real agent CLIs' side of it is in test_real_clients.py."""

import itertools
import json
import shutil
import subprocess

import pytest

from tests.support.repository import Repository
from verdictd.daemon.host.ecosystems import propose
from verdictd.daemon.host.git.worktree import committed_in
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.onboarding import wiring

_numbers = itertools.count()
MAKEFILE = {"Makefile": "test:\n\ttest -s app.txt\n", "app.txt": "one\n"}


class Newcomer:
    def __init__(self, daemon, files):
        self.daemon, self.name = daemon, f"new-app-{next(_numbers)}"
        self.repo = Repository.create(daemon.folder / self.name.replace("-", " ").title(), files)

    def init(self, *arguments, as_person=True, **options):
        options.setdefault("cwd", self.repo.path)
        env = {"HOME": str(self.daemon.folder / "user")}
        return self.daemon.cli("init", *arguments, as_person=as_person, env=env, **options)

    def review_policy(self):
        with self.daemon.person() as person:
            return person.call("get_policy", project=self.name)["policy"]["review"]


def test_it_registers_proves_and_saves_and_a_second_run_changes_nothing(daemon):
    new = Newcomer(daemon, MAKEFILE | {"docs/a.md": "", "AGENTS.md": "\ufeffBe kind.\r\nBe brief."})
    new.repo.write({"app.txt": ""})  # The proof is on HEAD, whatever the work tree holds.
    done = new.init("--yes", "--reviewer", "checks", cwd=new.repo.path / "docs")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "They work on HEAD, in the sandbox." in done.stdout
    assert (new.review_policy()["checks"], new.review_policy()["reviewers"]) == (["make test"], ["checks"])
    written = (new.repo.path / "AGENTS.md").read_bytes()
    assert written.startswith("\ufeffBe kind.\r\nBe brief.\r\n\r\n## verdictd\r\n".encode())

    assert "The policy stays as it is." in new.init("--yes").stdout
    assert (new.repo.path / "AGENTS.md").read_bytes() == written


def test_it_changes_no_file_unless_it_is_told_to(daemon):
    new = Newcomer(daemon, MAKEFILE)
    assert new.init(input="y\ny\nn\n").returncode == 0
    assert new.review_policy()["checks"] == ["make test"]
    assert new.repo.git("status", "--porcelain") == ""


def test_checks_that_need_an_uncommitted_file_are_shown_failing_and_not_saved(daemon):
    new = Newcomer(daemon, {"app.txt": "one"})
    new.repo.write({"local.txt": "here"})
    done = new.init("--yes", "--check", "cat local.txt")
    assert done.returncode == 1
    assert "  cat: local.txt: No such file" in done.stdout
    assert new.review_policy()["checks"] == []


def test_tests_that_already_fail_become_known_failures_only_on_the_persons_word(daemon):
    report = '<testsuite><testcase classname="app" name="old"><failure/></testcase></testsuite>'
    new, check = Newcomer(daemon, {"report.xml": report}), 'cp report.xml "$VERDICTD_JUNIT"; false'
    assert new.init("--yes", "--check", check).returncode == 1
    assert new.init("--check", check, input="y\ny\ny\nn\n").returncode == 0
    assert len(new.review_policy()["known_failures"]) == 1
    assert "They work on HEAD" in new.init("--yes").stdout


def test_a_script_without_the_token_is_told_so_and_changes_nothing(daemon):
    new = Newcomer(daemon, MAKEFILE)
    done = new.init("--yes", as_person=False)
    assert (done.returncode, "a token in VERDICTD_TOKEN" in done.stderr) == (1, True)
    with daemon.agent() as agent:
        assert agent.call("resolve_project", path=str(new.repo.path))["matches"] == []
    assert new.repo.git("status", "--porcelain") == ""


def test_it_never_takes_another_projects_name(project):
    new = Newcomer(project.daemon, MAKEFILE)
    assert "--name" in new.init("--yes", "--name", project.name).stderr
    assert project.person.call("resolve_project", path=str(project.repo.path))["matches"][0]["name"] == project.name


def test_the_hook_joins_a_users_settings_and_never_replaces_what_it_cannot_read(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    kept = tmp_path / "dotfiles.json"
    kept.write_text(json.dumps({"model": "é", "hooks": {"Stop": [theirs]}}), encoding="utf-8-sig")
    kept.chmod(0o600)
    (tmp_path / "settings.json").symlink_to(kept)
    for home in (Home(tmp_path / "old"), Home(tmp_path / "new")):
        wiring.add_stop_hook("claude", home).make()
    assert wiring.add_stop_hook("claude", home) is None
    settings = json.loads(kept.read_text())
    first, ours = settings["hooks"]["Stop"]
    assert (settings["model"], first, kept.stat().st_mode & 0o777) == ("é", theirs, 0o600)
    assert str(home.root) in ours["hooks"][0]["command"]

    kept.write_text("// mine\n{}")
    with pytest.raises(SetupError, match="by hand"):
        wiring.add_stop_hook("claude", home)


def package(script, **more):
    return json.dumps({"name": "app", "version": "1.0.0", "type": "module", "scripts": {"test": script}, **more})


PYPROJECT = '[project]\nname = "app"\nversion = "1"\n[project.optional-dependencies]\ntest = ["pytest"]\ndocs = []\n'
PYTHON = {"pyproject.toml": PYPROJECT, "app.py": "", "tests/test_app.py": "def test_it():\n    import app\n"}
NODE_TEST = {"test/app.test.js": 'import test from "node:test";\ntest("it", () => {});\n'}
VITEST = {"app.test.js": 'import { test } from "vitest";\ntest("it", () => {});\n'}
PROJECTS = {
    "pip": ("python3", PYTHON),
    "uv": ("uv", PYTHON),
    "npm": ("npm", NODE_TEST | {"package.json": package("node --test")}),
    "npm-files": ("npm", NODE_TEST | {"package.json": package("node --test test/*.js")}),
    "npm-vitest": ("npm", VITEST | {"package.json": package("vitest", devDependencies={"vitest": "3.2.4"})}),
    "pnpm": ("pnpm", VITEST | {"package.json": package("vitest", devDependencies={"vitest": "3.2.4"})}),
    "cargo": (
        "cargo",
        {"Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"', "src/lib.rs": "#[test] fn it() {}"},
    ),
    "go": (
        "go",
        {"go.mod": "module app\n", "app_test.go": 'package app\nimport "testing"\nfunc TestIt(*testing.T) {}'},
    ),
}
LOCKING = {"uv": ["uv", "lock"], "pnpm": ["pnpm", "install", "--lockfile-only"]}


@pytest.mark.slow
@pytest.mark.parametrize("kind", PROJECTS)
def test_the_proposal_works_with_the_real_toolchain(daemon, kind):
    program, files = PROJECTS[kind]
    if not shutil.which(program, path=daemon.env["PATH"]):
        pytest.skip(f"needs {program}")
    new = Newcomer(daemon, files)
    if kind in LOCKING:
        subprocess.run(LOCKING[kind], cwd=new.repo.path, check=True)
        new.repo.commit()
    # Only a JUnit file that holds the test gets past the second command.
    [recipe] = propose(committed_in(new.repo.path))
    assert recipe.tool == kind.partition("-")[0]
    junit = "" if kind in ("cargo", "go") else ' && grep -q "<testcase" "$VERDICTD_JUNIT"'
    done = new.init("--yes", "--check", recipe.checks[0] + junit)
    assert "They work on HEAD, in the sandbox." in done.stdout, done.stdout + done.stderr
    assert new.review_policy()["setup"] == list(recipe.setup)


@pytest.mark.parametrize(
    ("files", "tools"),
    [
        (PYTHON | {"uv.lock": ""} | MAKEFILE, ["uv"]),
        (PYTHON | {"package.json": package("jest"), "pnpm-lock.yaml": ""}, ["pip", "pnpm"]),
        ({"package.json": package('echo "Error: no test specified" && exit 1')} | MAKEFILE, ["make"]),
        ({"package.json": "{}", "scripts/test_data.py": ""} | MAKEFILE, ["make"]),
        ({"go.mod": "", "scripts/test_data.py": ""}, ["go"]),
        ({"Makefile": "test := 1\nall:\n"}, []),
    ],
)
def test_what_is_recognised(tmp_path, files, tools):
    assert [recipe.tool for recipe in propose(committed_in(Repository.create(tmp_path, files).path))] == tools
