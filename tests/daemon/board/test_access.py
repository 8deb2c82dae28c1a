"""Who gets into the board, and when a port is open."""

import json
import signal
import socket
import stat

import httpx2
import psutil
import pytest
import trio
from starlette.responses import PlainTextResponse

from tests.support.board import Board, Http, for_the_person
from tests.support.project import refused
from verdictd.daemon.board.http import RequestFilter
from verdictd.daemon.board.sessions import CODE_LIFE_S, Sessions
from verdictd.daemon.host.home import Home
from verdictd.daemon.services.callers import Authenticator
from verdictd.protocol.projects.registry import Registry


def ports(daemon):
    connections = psutil.Process(daemon.process.pid).net_connections("inet")
    return [tuple(each.laddr) for each in connections if each.status == psutil.CONN_LISTEN]


def test_the_port_opens_for_the_person_only_and_does_not_hold_up_a_stop(own_daemon):
    assert "Only the person" in own_daemon.cli("board", "--no-open").stderr
    assert ports(own_daemon) == []
    with own_daemon.person() as person:
        board, again = Board(person).enter(), Board(person)
    [(address, port)] = ports(own_daemon)
    assert board.host == again.host == f"127.0.0.1:{port}" == f"{address}:{port}"
    with board.open("/api/changes") as changes, socket.create_connection((address, port)):
        assert changes.readline() == b"data: changed\n"
        assert own_daemon.stop() == 0
    # This line is missing when the stop had to be cut short.
    assert own_daemon.log_entries()[-1]["event"] == "stopped"
    logged = own_daemon.home.log.read_text()
    assert board.token not in logged
    assert board.link.partition("=")[2] not in logged


def test_the_command_keeps_the_link_off_the_browsers_command_line(daemon, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    browser.chmod(0o700)
    link = daemon.cli("board", as_person=True, env={"BROWSER": str(browser)}).stdout.strip()
    page = daemon.home.root / "board.html"
    assert (tmp_path / "arguments").read_text().strip() == page.as_uri()
    assert "#enter=" in link
    assert link in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


def test_a_link_works_once_and_sets_no_cookie(project):
    board = Board(project.person)
    code = board.link.partition("#enter=")[2]
    assert board.post("/api/enter", {"code": "guess"})[0] == 401
    with board.open("/api/enter", {"code": code}, origin=f"http://{board.host}") as response:
        assert response.getheader("set-cookie") is None
        board.token = json.load(response)["session"]
    assert board.redeem()[0] == 401
    assert "Needs you" in board.view()


async def test_a_link_grows_old(tmp_path, autojump_clock):
    authenticator = Authenticator(Home(tmp_path), Registry())
    person = authenticator.admit(token=(tmp_path / "user.token").read_text().strip(), via="cli", cwd="/")
    sessions = Sessions(authenticator)
    early, late = sessions.invite(person), sessions.invite(person)
    await trio.sleep(CODE_LIFE_S - 1)
    session = await sessions.enter(early, "")
    await trio.sleep(2)
    with refused("unauthorized"):
        await sessions.enter(late, "")
    assert sessions.person(session).via == "board"


@pytest.mark.parametrize("path", ["/api/view", "/api/diff?task=x", "/api/changes"])
def test_nothing_is_shown_without_a_session(project, path):
    board = Board(project.person)
    for token in (None, "guess", board.link.partition("#enter=")[2], project.daemon.user_token):
        assert Http(board.link, token).send(path)[0] == 401


def test_a_session_ends_with_the_token_that_opened_it(project):
    made = project.person.call("create_token", label="laptop", role="user")
    link = json.loads(project.daemon.cli("board", "--json", env={"VERDICTD_TOKEN": made["token"]}).stdout)["link"]
    board = Board(project.person)
    board.link = link
    board.enter().view()
    project.person.call("revoke_token", token_id=made["token_id"])
    assert board.send("/api/view")[0] == 401


def test_other_hosts_and_origins_are_refused_even_with_a_session(project):
    board, task_id = Board(project.person).enter(), for_the_person(project)
    port = board.host.partition(":")[2]
    for host in (f"rebound.test:{port}", f"127.0.0.1.rebound.test:{port}", f"localhost:{port}@rebound.test"):
        assert [board.send(path, host=host)[0] for path in ("/", "/api/view")] == [403, 403]
    assert board.send("/api/view", host=f"localhost:{port}")[0] == 200
    answer = {"task_id": task_id, "answer": "accept", "seen": "REPORTED.1.1"}
    for origin in (None, "null", "http://other.test", "http://127.0.0.1:1", f"https://{board.host}"):
        assert board.post("/api/answer", answer, origin=origin)[0] == 403
    assert board.post("/api/answer", answer, authorization=None)[0] == 401
    assert project.task(task_id)["status"] == "REPORTED"
    assert board.post("/api/answer", answer)[0] == 200


async def test_a_client_on_another_machine_reaches_only_mcp():
    guarded = httpx2.ASGITransport(RequestFilter(PlainTextResponse("in")), client=("192.0.2.7", 1234))
    async with httpx2.AsyncClient(transport=guarded, base_url="http://127.0.0.1:7777") as client:
        assert [(await client.get(path)).status_code for path in ("/", "/api/view", "/mcp")] == [403, 403, 200]


def test_the_page_may_load_nothing_from_outside(project):
    with Board(project.person).open("/") as response:
        policy = dict(part.split(" ", 1) for part in response.getheader("content-security-policy").split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}


def test_bad_requests_get_an_error_and_the_board_carries_on(project):
    board = Board(project.person).enter()
    assert board.post("/api/answer", b"\xff{")[1]["error"] == "invalid_argument"
    assert board.post("/api/enter", {"code": "x" * 9000})[0] == 413
    assert board.send("/../templates/frame.html")[0] == 404
    assert "There is no task" in board.view(task="nothing/here")
    assert "No project is called" in board.view(project="nothing")
    assert "cursor" in board.view(column="verified", after="soon")


def test_the_configured_port_follows_a_reload(own_daemon):
    config = own_daemon.home.config.read_text()

    def listen_at(address):
        own_daemon.home.config.write_text(f'{config}\n[http]\nlisten = "{address}"\n' if address else config)
        own_daemon.process.send_signal(signal.SIGHUP)

    def until(is_so):
        with own_daemon.person() as person:
            while not is_so():
                person.call("list_projects")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen_at(f"127.0.0.1:{taken.getsockname()[1]}")
        until(lambda: "http_listen_failed" in own_daemon.home.log.read_text())
    listen_at("127.0.0.1:0")
    until(lambda: ports(own_daemon))
    with own_daemon.person() as person:
        board = Board(person).enter()
    assert [f"{address}:{port}" for address, port in ports(own_daemon)] == [board.host]
    listen_at(None)
    until(lambda: not ports(own_daemon))
