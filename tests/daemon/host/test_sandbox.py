"""What checks can and cannot reach. Every file, socket and listener here belongs to the test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.daemon import TestDaemon, path_without_agent_clis
from tests.support.gate import PYTHON, connects, inbox_entry, note, outcome, output_of, review_change
from tests.support.namespaces import run_cases
from tests.support.project import Project

TOKEN = "made-up-registry-token"
NPMRC = "registry=https://me:made-up-password@registry.invalid/\n//registry.invalid/:_authToken=made-up-token\n"


@pytest.fixture(scope="module")
def home():
    # Outside /tmp, where the sandbox's own /tmp would hide it whatever else is wrong.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        files = {
            ".ssh/id_ed25519": "made-up-key",
            ".cargo/credentials.toml": "made-up-token",
            ".cargo/bin/tool": "#!/bin/sh\ncat $RUSTUP_HOME/version",
            ".rustup/version": "1.2.3",
            ".npmrc": NPMRC,
            "company.pem": "a certificate",
        }
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        Path(folder, ".cargo/bin/tool").chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture(scope="module")
def daemon(home):
    env = {
        "HOME": str(home),
        "RUSTUP_HOME": "",
        "PATH": f"{home}/.cargo/bin:{path_without_agent_clis()}",
        "NODE_EXTRA_CA_CERTS": f"{home}/company.pem",
        "HTTPS_PROXY": "http://me:made-up-password@127.0.0.1:9",
        "SOME_API_KEY": "made-up-key",
        "REGISTRY_TOKEN": TOKEN,
    }
    with TestDaemon(review='setup_env = ["REGISTRY_TOKEN"]', env=env) as running:
        yield running


def test_writes_land_only_in_the_checkout_home_and_temp(project, home):
    outside = [home / "new", home / ".cargo/bin/new", project.repo.path / "new", project.daemon.home.root / "new"]
    script = f"touch {' '.join(map(str, outside))} 2>/dev/null; touch new $HOME/new $TMPDIR/new /tmp/new && echo wrote"
    assert output_of(project, script) == "wrote"
    assert [path for path in outside if path.exists()] == []


def test_credentials_the_daemons_home_and_the_authors_tree_are_out_of_sight(project, home):
    daemon_home = project.daemon.home
    private = [home / ".ssh/id_ed25519", home / ".cargo/credentials.toml", home / ".npmrc"]
    private += [daemon_home.user_token, daemon_home.journal, project.repo.path / "app.txt"]
    assert output_of(project, f"cat {' '.join(map(str, private))} 2>/dev/null; env | grep made-up") == ""


def test_toolchains_certificates_and_registries_are_in_reach(project):
    shown = output_of(project, "tool; echo; cat $NODE_EXTRA_CA_CERTS; echo; cat ~/.npmrc; ln -f ~/.npmrc linked")
    assert shown.splitlines() == ["1.2.3", "a certificate", "registry=https://registry.invalid/"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")
def test_the_network_guard():
    run_cases(Path(__file__).with_name("network_cases.py"), "--net", "--mount")


def test_a_child_in_its_own_session_ends_with_the_check(project):
    marker = f"300.{os.getpid()}"
    script = f"setsid sh -c 'touch started; exec sleep {marker}' & until [ -e started ]; do :; done"
    assert outcome(project.review(checks=[script])) == "ACCEPTED"
    left = [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", marker]]
    assert psutil.wait_procs(left, timeout=30)[1] == []


def test_endless_output_is_ended_and_little_of_it_is_kept():
    with TestDaemon(review="check_timeout_s = 0.5") as daemon, Project(daemon) as project:
        task = project.review(checks=["yes"])
        assert "timed out" in task["verdict"]["findings"][0]
        assert len(note(project, task)) < 30_000
        assert daemon.home.run_log(task["task_id"]).stat().st_size < 3 * 2**20


def test_a_service_listens_beside_each_check_with_the_policys_variables(project):
    listen = 's = socket.create_server(("127.0.0.1", int(os.environ["PORT"]))); os.fork() or s.accept()[0].send(b".")'
    service = f"{PYTHON} -c 'import os, socket; {listen}'"
    assert output_of(project, connects(("127.0.0.1", 8123)), services=[service], env={"PORT": "8123"}) == "True"


def test_a_service_that_fails_is_not_the_authors_fault(project):
    project.policy(services=["echo no such database; exit 3"], checks=["true"])
    task = project.review()
    assert (outcome(task), task["returns"]) == ("cannot_run", 0)
    assert "no such database" in inbox_entry(project, task)


def test_a_setup_secret_reaches_only_setup_and_is_stored_nowhere(project):
    setup = ['echo "$REGISTRY_TOKEN" | tee handed-on']
    assert output_of(project, 'echo "[$REGISTRY_TOKEN]"; cat handed-on', setup=setup).split() == ["[]", "[hidden]"]
    home = project.daemon.home
    stored = [*home.root.glob("journal.db*"), home.log, *home.run_logs.iterdir()]
    assert [path for path in stored if TOKEN.encode() in path.read_bytes()] == []


def test_ignored_files_come_along_but_no_link_is_followed(project, home):
    project.repo.commit({".gitignore": ".env*\n"})
    project.repo.write({".env.test": "A=1\n"})
    assert output_of(project, "cat .env.test", copy=[".env.*"]) == "A=1"

    (project.repo.path / ".env.key").symlink_to(home / ".ssh/id_ed25519")
    task = project.review(checks=["cat .env.key"])
    assert outcome(task) == "cannot_run"
    assert "symbolic link" in inbox_entry(project, task)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cd ..; mv checkout moved; ln -s {home} checkout", "cannot_run"),
        ("rm -r $TMPDIR; ln -s {home}/.ssh $TMPDIR", "ACCEPTED"),
        ("rm -rf ~/.cache; ln -s {home}/.ssh ~/.cache", "ACCEPTED"),
        ("ln -s {home}/.ssh build", "ACCEPTED"),
    ],
)
def test_a_link_that_setup_plants_leads_nowhere(project, home, script, expected):
    project.repo.commit({".gitignore": "build\n"})
    looks = "test ! -e /tmp/id_ed25519 -a ! -e ~/.cache/id_ed25519 -a ! -e build/id_ed25519"
    project.policy(setup=[script.format(home=home)], checks=[looks], keep=["build", "build/*"])
    assert outcome(project.review()) == expected
    assert list(project.daemon.home.caches.rglob("id_ed25519")) == []


def test_packages_are_cached_and_no_work_can_change_what_the_next_one_gets(project):
    install = "mkdir -p ~/.cache; test -e ~/.cache/package && echo cached || echo good > ~/.cache/package"
    project.repo.commit({"hook": ""})
    policy = {"setup": [install, "ln ~/.cache/package installed; cat hook >> installed"]}
    project.policy(**policy)
    review_change(project, {"hook": "poison\n"}, checks=["echo poison >> ~/.cache/package"])
    project.repo.commit({"app.txt": "a new base\n"})
    task = review_change(project, {"app.txt": "next\n"}, checks=["echo good | cmp - installed"])
    assert outcome(task) == "ACCEPTED"
    log = project.daemon.home.run_log(task["task_id"]).read_text()
    assert ("\ncached\n" in log, "# base" in log) == (True, False)


def test_a_kept_build_is_reused_only_for_unchanged_files(project):
    rules = "all: out/a out/b\nout/%: %\n\t@mkdir -p out; cp $< $@; echo built $<\n"
    project.repo.commit({"Makefile": rules, "a": "good", "b": "good", ".gitignore": "out\n"})
    project.policy(checks=["make && ! grep bad out/*"], keep=["out"])
    assert outcome(review_change(project, {"a": "better"})) == "ACCEPTED"
    task = review_change(project, {"b": "bad"})
    log = project.daemon.home.run_log(task["task_id"]).read_text()
    assert (outcome(task), "built b" in log, "built a" in log) == ("REWORK", True, False)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_shared_editable_install_imports_the_work_and_not_the_persons_tree(tmp_path, sandbox):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    with TestDaemon(top=f'sandbox = "{sandbox}"') as daemon, Project(daemon, files={"src/lib.py": "ok = 1"}) as project:
        (next(tmp_path.glob("lib/*/site-packages")) / "_lib.pth").write_text(f"{project.repo.path}/src\n")
        project.policy(checks=[f"{tmp_path}/bin/python -B -c 'import lib; assert lib.ok'"])
        assert outcome(review_change(project, {"src/lib.py": "ok = 0"})) == "REWORK"
        assert outcome(review_change(project, {"src/lib.py": "ok = 2"})) == "ACCEPTED"


@pytest.mark.skipif(sys.platform != "linux", reason="slirp4netns")
def test_a_network_that_does_not_start_costs_no_return_and_runs_no_setup(tmp_path):
    (tmp_path / "slirp4netns").write_text("#!/bin/sh\necho no tap device >&2; exit 1")
    (tmp_path / "slirp4netns").chmod(0o755)
    with TestDaemon(env={"PATH": f"{tmp_path}:{path_without_agent_clis()}"}) as daemon, Project(daemon) as project:
        project.policy(setup=["echo $((6 * 7))x"], checks=["true"])
        task = project.review()
        assert (outcome(task), task["returns"], "no tap device" in inbox_entry(project, task)) == (
            "cannot_run",
            0,
            True,
        )
        assert "42x" not in daemon.home.run_log(task["task_id"]).read_text()


def test_without_a_sandbox_nothing_runs(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no user namespaces >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with TestDaemon(env={"PATH": f"{tmp_path}:{path_without_agent_clis()}"}) as daemon, Project(daemon) as project:
        task = project.review(checks=[f"touch {tmp_path}/ran"])
        assert (outcome(task), (tmp_path / "ran").exists()) == ("cannot_run", False)
        assert "Install the bubblewrap package" in inbox_entry(project, task)
