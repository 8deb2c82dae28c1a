"""Who is the person. Every command runs in a real shell on a real terminal."""

import json
import re
import shlex
import shutil
import sys

import pytest
import trio

from tests.support.board import Board, Http, for_the_person
from tests.support.daemon import TestDaemon
from tests.support.project import Project, refused
from tests.support.terminal import PASSPHRASE, choose_passphrase, terminal_in
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.services.passphrase import PassphraseCheck, save_passphrase


@pytest.fixture
def fresh(own_daemon):
    """No passphrase has been chosen."""
    with Project(own_daemon) as project:
        yield project


@pytest.fixture(scope="module")
def project():
    with TestDaemon() as daemon, Project(daemon) as project:
        choose_passphrase(project)
        yield project


@pytest.fixture(scope="module")
def signed_in(project):
    with terminal_in(project) as terminal:
        terminal.run("verdictd login", PASSPHRASE)
        yield terminal


def is_person(terminal, form="{}"):
    return '"caller_kind": "user"' in terminal.run(form.format("verdictd call whereabouts"))


def test_a_terminal_is_no_proof_and_user_token_is_not_picked_up(fresh):
    task_id = for_the_person(fresh)
    (fresh.folder / "policy.toml").write_text('name = "Mine"')
    with terminal_in(fresh) as terminal:
        for command in (
            "accept t1 ok",
            "policy set ../policy.toml",
            "board --no-open",
            "token create mine --role user",
        ):
            assert "verdictd login" in terminal.run(f"verdictd {command}", exits=1)
    assert fresh.task(task_id)["status"] == "REPORTED"


WAYS_TO_A_TERMINAL = {
    "tmux": "tmux -f /dev/null -S ../tmux.sock new -d {}",
    "script": "(script -qec {} /dev/null </dev/null >/dev/null &)",
    "a PID namespace": "unshare -rpf --mount-proc script -qec {} /dev/null </dev/null >/dev/null",
}


@pytest.mark.parametrize("way", WAYS_TO_A_TERMINAL)
def test_an_agent_that_makes_a_terminal_accepts_nothing(fresh, way):
    if not shutil.which(program := WAYS_TO_A_TERMINAL[way].lstrip("(").split()[0]):
        pytest.skip(f"{program} is not installed")
    task_id, done = for_the_person(fresh), fresh.signal("done")
    inner = shlex.quote(f"verdictd accept t1 ok; echo $? > {done.path}")
    with terminal_in(fresh) as terminal:
        terminal.run(f"({WAYS_TO_A_TERMINAL[way].format(inner)} &)")
        assert (done.wait(), fresh.task(task_id)["status"]) == ("1", "REPORTED")


def test_the_first_login_retires_user_token_and_no_file_holds_a_secret(fresh):
    home, old, board = fresh.daemon.home, fresh.daemon.user_token, Board(fresh.person).enter()
    with Client(home, token=old) as connected_before:
        connected_before.call("list_tokens")
        choose_passphrase(fresh)
        with refused("unauthorized"):
            connected_before.call("list_tokens")
    assert (board.send("/api/view")[0], home.user_token.exists()) == (401, False)
    home.user_token.write_text(old)
    fresh.daemon.stop()
    fresh.daemon.start()
    fresh.connect()
    with Client(home, token=old) as script, refused("unauthorized") as caught:
        script.call("list_tokens")
    assert ("token create" in caught.value.message, home.user_token.exists()) == (True, False)
    assert fresh.person.call("list_tokens")["items"]
    with refused("forbidden"):
        fresh.person.call("choose_passphrase", passphrase="another one")
    stored = b"".join(path.read_bytes() for path in home.root.iterdir() if path.is_file())
    key = json.loads(home.passphrase_hash.read_text())["key"]
    assert (b"correct horse" in stored, key in fresh.daemon.cli("export").stdout) == (False, False)


def test_an_agent_cannot_choose_the_passphrase_over_the_wire(fresh):
    with refused("forbidden"):
        fresh.agent.call("choose_passphrase", passphrase=PASSPHRASE)


def test_a_short_or_mistyped_choice_is_asked_again_and_init_asks_too(fresh):
    with terminal_in(fresh) as terminal:
        answers = ["short", PASSPHRASE, "a slip of the finger", PASSPHRASE, PASSPHRASE]
        screen = terminal.run("verdictd init --yes --reviewer human", *answers)
        assert ("at least 8" in screen, "differ" in screen, "horse" in screen) == (True, True, False)
        assert is_person(terminal)


def test_a_command_asks_once_and_the_sign_in_lasts_for_that_shell_alone(fresh):
    choose_passphrase(fresh)
    task_id = for_the_person(fresh)
    with terminal_in(fresh) as terminal, terminal_in(fresh) as other:
        assert "not the passphrase" in terminal.run("verdictd accept t1 ok", "a wrong guess", PASSPHRASE)
        assert fresh.task(task_id)["closed_by_kind"] == "user"
        fresh.daemon.stop()
        fresh.daemon.start()
        terminal.run("verdictd token list")
        assert not is_person(other)
        terminal.run("verdictd logout")
        assert not is_person(terminal)
    [wrong] = [entry for entry in fresh.daemon.log_entries() if entry["event"] == "wrong_passphrase"]
    assert (wrong["in_a_row"], "guess" in fresh.daemon.home.log.read_text()) == (1, False)


@pytest.mark.parametrize("form", ["{}", "{} | cat", "echo $({} | tr -d '\\n')", "(cd / && {}; true)", "true | {} >&2"])
def test_what_the_shell_runs_itself_is_the_persons(signed_in, form):
    assert is_person(signed_in, form)


@pytest.mark.parametrize(
    "form",
    [
        f"""{sys.executable} -c 'import subprocess; subprocess.run("{{}}".split())'""",
        f"""{sys.executable} -c 'import pty; pty.spawn(["bash", "--norc", "-c", "{{}}"])' </dev/null""",
        "bash --norc -c '{}; true'",
        "script -qec '{}' /dev/null </dev/null",
        "unshare -rpf --mount-proc {}",
        "CURSOR_AGENT=1 {}",
    ],
)
def test_a_program_started_from_a_signed_in_shell_inherits_nothing(signed_in, form):
    assert '"caller_kind": "agent"' in signed_in.run(form.format("verdictd call whereabouts"))


def test_a_bridge_is_an_agent_even_in_a_signed_in_shell(signed_in):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    requests = [{"id": 0, "method": "initialize", "params": hello}, {"id": 1, "method": "tools/list"}]
    lines = shlex.join(json.dumps({"jsonrpc": "2.0", **each}) for each in requests)
    listed = signed_in.run(f"printf '%s\\n' {lines} | verdictd connect")
    assert ('"name":"claim_task"' in listed, '"name":"set_policy"' in listed) == (True, False)


def test_an_agent_that_replaces_the_shell_inherits_nothing(project):
    with terminal_in(project) as terminal:
        terminal.run("verdictd login", PASSPHRASE)
        terminal.run("exec bash --norc --noediting --noprofile -i")
        assert not is_person(terminal)


def test_process_one_is_never_signed_in_since_it_adopts_orphans(project):
    with terminal_in(project) as terminal:
        inner = "verdictd token list; verdictd call whereabouts; true"
        screen = terminal.run(f"unshare -rpf bash -c '{inner}'", PASSPHRASE)
    assert ("cannot stay signed in" in screen, "token-1" in screen, '"caller_kind": "agent"' in screen) == (True,) * 3


def test_where_nobody_can_answer_it_refuses_at_once(project):
    with terminal_in(project) as terminal:
        assert "background" in terminal.run("verdictd pause & wait $!", exits=1)
        assert "CLINE_ACTIVE" in terminal.run("CLINE_ACTIVE=1 verdictd pause", exits=1)
        assert "no terminal" in terminal.run("verdictd pause 2>&1 | cat")
        impatient = "from verdictd.daemon.cli.prompt import *; ask_passphrase('Well?', 0.01)"
        assert "No passphrase was given" in terminal.run(f'{sys.executable} -c "{impatient}"', exits=1)


def test_what_an_agent_may_run_never_asks_and_says_as_whom(project, signed_in):
    with terminal_in(project) as terminal:
        for command in ("add Mine", "claim mine", "renew mine", "release mine", "claim mine", "fail mine 'No way'"):
            assert "As the agent" in terminal.run(f"verdictd {command}")
        assert "As the person" in signed_in.run("verdictd add Theirs")
        assert '"acted_as": "user"' in signed_in.run("verdictd add Other --json")
        refusal = terminal.run("verdictd drop theirs", exits=1)
        assert re.search(r"ran as the agent.*verdictd\s+login", refusal, re.DOTALL)


def test_the_file_that_opens_the_board_is_not_enough_to_enter_it(project, signed_in):
    signed_in.run("BROWSER=true verdictd board")
    url, code = re.search(r'url=(.*)/#unlock=(.*?)"', (project.daemon.home.root / "board.html").read_text()).groups()
    statuses = [
        Http(url).send("/api/enter", {"code": code, **more}, origin=url)[0]
        for more in ({}, {"passphrase": PASSPHRASE}, {"passphrase": PASSPHRASE})
    ]
    assert statuses == [401, 200, 401]


def test_a_reset_needs_the_daemon_stopped_and_is_journaled_and_shown(fresh):
    choose_passphrase(fresh)
    with terminal_in(fresh) as terminal:
        terminal.run("verdictd login", PASSPHRASE)
        assert "Stop it first" in terminal.run("verdictd login --reset", exits=1)
        fresh.daemon.stop()
        assert "no terminal" in fresh.daemon.cli("login", "--reset").stderr
        terminal.run("verdictd login --reset", "the new one", "the new one")
        fresh.daemon.start()
        fresh.connect()
        assert not is_person(terminal)
        terminal.run("verdictd login", PASSPHRASE, "the new one")
        assert "passphrase was reset" in terminal.run("verdictd inbox")
        assert "reset" in terminal.run("verdictd log --all")
    assert "The passphrase was reset" in Board(fresh.person).enter().view()
    assert fresh.daemon.cli("verify").returncode == 0


def test_a_hash_that_was_swapped_or_removed_lets_nobody_in(fresh):
    choose_passphrase(fresh)
    save_passphrase(fresh.daemon.home.passphrase_hash, "an agent's choice")
    with refused("forbidden"):
        fresh.agent.call("sign_in", passphrase="an agent's choice")
    fresh.daemon.stop()
    fresh.daemon.home.passphrase_hash.unlink()
    fresh.daemon.start()
    assert not fresh.daemon.home.user_token.exists()


async def test_wrong_tries_wait_longer_and_longer_even_side_by_side(tmp_path, autojump_clock):
    digest = save_passphrase(tmp_path / "hash", PASSPHRASE).hash_digest
    check, tried_at = PassphraseCheck(tmp_path / "hash"), []

    async def guess():
        with refused("unauthorized"):
            await check.require("a wrong guess", digest, None)
        tried_at.append(trio.current_time())

    async with trio.open_nursery() as guessers:
        for _ in range(4):
            guessers.start_soon(guess)
    assert tried_at == [0, 1, 3, 7]
    await check.require("correct horse e\u0301", digest, None)
