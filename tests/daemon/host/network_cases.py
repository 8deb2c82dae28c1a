"""What setup, checks and executors reach. test_sandbox.py runs these in a network namespace with no route out."""

import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest

from tests.support.autopilot import offer, on_branch, settled, turn_on
from tests.support.daemon import TestDaemon
from tests.support.gate import PYTHON, connects, inbox_entry, note, outcome, output_of
from tests.support.project import Project

INTERNET = ("192.0.2.1", 443)
NAMED, PRIVATE = 4873, 5432
ABSTRACT = "\0made-up-bus"
# The machine's loopback by each of its names, and by the addresses of the sandbox's gateway and name server.
CLOSED = [
    *((host, PRIVATE) for host in ("127.0.0.1", "127.0.0.2", "0.0.0.0", "169.254.77.2", "169.254.77.3")),
    ABSTRACT,
]


def greet(listener):
    with suppress(OSError):
        while True:
            with listener.accept()[0] as caller, suppress(OSError):
                caller.send(b".")


def answer_names(server):
    """Every name is the internet's address."""
    with suppress(OSError):
        while True:
            query, caller = server.recvfrom(512)
            question = query[12 : query.index(b"\0", 12) + 5]
            record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(INTERNET[0])
            server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question + record, caller)


@pytest.fixture(scope="module", autouse=True)
def machine(tmp_path_factory):
    """Its name server is on its loopback, as systemd's is."""
    assert subprocess.check_output(["ip", "route", "show", "table", "all"]) == b"", "Run this through test_sandbox.py."
    subprocess.run(f"ip link set lo up && ip address add {INTERNET[0]}/32 dev lo", shell=True, check=True)
    (resolver := tmp_path_factory.mktemp("etc") / "resolv.conf").write_text("nameserver 127.0.0.53\n")
    subprocess.run(["mount", "--bind", resolver, "/etc/resolv.conf"], check=True)
    with ExitStack() as opened:
        names = opened.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        names.bind(("127.0.0.53", 53))
        threading.Thread(target=answer_names, args=[names], daemon=True).start()
        for address in (INTERNET, ("127.0.0.1", NAMED), ("0.0.0.0", PRIVATE), ABSTRACT):
            family = socket.AF_UNIX if address == ABSTRACT else socket.AF_INET
            listener = opened.enter_context(socket.create_server(address, family=family))
            threading.Thread(target=greet, args=[listener], daemon=True).start()
        yield


@pytest.fixture(scope="module")
def daemon():
    with TestDaemon() as running:
        yield running


def as_setup(project, script):
    return output_of(project, "cat seen", setup=[f"({script}) > seen"])


def as_executor(project, script):
    turn_on(project)
    assert settled(project, offer(project, f"({script}) > seen"))["status"] == "ACCEPTED"
    return on_branch(project, "seen")


def as_check_with_network(project, script):
    return output_of(project, script, network=True)


each_run = pytest.mark.parametrize("run", [as_setup, as_executor, as_check_with_network])


@each_run
def test_it_has_the_internet_and_nothing_of_the_machines_own(project, run):
    closed = [*CLOSED, ("127.0.0.1", NAMED), str(project.daemon.home.socket)]
    script = connects(INTERNET, ("registry.invalid", INTERNET[1]), *closed)
    assert run(project, script).split() == ["True", "True", *["False"] * len(closed)]


@each_run
def test_a_named_port_is_reached_and_no_other(run):
    with TestDaemon(top=f"host_ports = [{NAMED}]") as daemon, Project(daemon) as project:
        script = connects(("127.0.0.1", NAMED), ("localhost", NAMED), *CLOSED)
        assert run(project, script).split() == ["True", "True", *["False"] * len(CLOSED)]


def test_a_check_reaches_nothing_unless_the_policy_allows_the_network():
    with TestDaemon(top=f"host_ports = [{NAMED}]") as daemon, Project(daemon) as project:
        assert set(output_of(project, connects(INTERNET, ("127.0.0.1", NAMED), *CLOSED)).split()) == {"False"}
        project.policy(network=True)
        assert "could reach the network" in note(project, project.review(checks=["true"]))


def test_an_executors_own_server_does_not_clash_with_the_machines(project):
    serve = f"{PYTHON} -c 'import socket; socket.create_server((\"\", {PRIVATE})); print(1)'"
    assert as_executor(project, serve) == "1"


def test_a_setup_that_needs_a_local_registry_costs_no_return_and_names_the_port():
    with TestDaemon(env={"PIP_INDEX_URL": f"http://localhost:{NAMED}/simple"}) as daemon, Project(daemon) as project:
        project.policy(setup=[f"{connects(('localhost', NAMED))} | grep True"], checks=["true"])
        task = project.review()
        assert (outcome(task), task["returns"]) == ("cannot_run", 0)
        assert f"add [{NAMED}] to `host_ports`" in inbox_entry(project, task)
