"""Clients that take all they can, against a daemon with capped memory."""

import json
import resource
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import Project, refused, says
from tests.support.raw import RawSocket, body, line, tool_line
from verdictd.daemon.services.pruning import PACKS_MAX
from verdictd.protocol import limits

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")]
MIB = 1024 * 1024


@pytest.fixture
def daemon():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    with TestDaemon() as running:
        # Of address space for data, which counts each thread's whole stack.
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
        yield running
        assert running.process.poll() is None
        assert [entry for entry in running.log_entries() if entry["level"] == "error"] == []


def peak_mib(daemon):
    with open(f"/proc/{daemon.process.pid}/status") as status:
        peak = next(int(row.split()[1]) for row in status if row.startswith("VmHWM")) // 1024
    print(f"peak memory: {peak} MiB")
    return peak


def test_every_connection_is_served_while_each_holds_the_largest_request(daemon, project):
    unfinished = tool_line(7, "list_projects", padding="x" * (limits.REQUEST_BYTES_MAX - 200))[:-1]
    with ExitStack() as stack:
        clients = [stack.enter_context(RawSocket(daemon)) for _ in range(limits.CONNECTIONS_MAX - 2)]
        with socket.socket(socket.AF_UNIX) as one_more:
            one_more.connect(str(daemon.home.socket))
            assert json.loads(one_more.recv(1000))["error"]["data"]["error"] == "busy"
        peak_mib(daemon)
        for client in clients:
            client.send(unfinished)
        assert project.review()["status"] == "ACCEPTED"
        replies = [client.exchange(b"\n") for client in clients]
        assert {reply["id"] for reply in replies} == {7}
        assert {reply["error"]["data"]["error"] if "error" in reply else "ok" for reply in replies} == {"ok", "busy"}
        assert all(client.call("list_projects")["items"] for client in clients)
    assert peak_mib(daemon) < 400


def test_a_client_that_leaves_gives_its_memory_back(daemon, project):
    waiting = tool_line(1, "wait_for_task", task_id=project.draft(), padding="x" * (3 * MIB))
    for number in range(60):
        with RawSocket(daemon) as client:
            client.send(waiting if number % 2 else waiting[:-10])
    project.draft(task_text="x" * limits.TEXT_BYTES_MAX)


def test_clients_that_never_read_hold_up_only_themselves(daemon, project):
    task_id = project.draft(task_text="x" * 100_000)
    reads = [tool_line(number, "get_task", task_id=task_id) for number in range(2000)]
    cancelled = [each + line(None, "notifications/cancelled", {"requestId": at}) for at, each in enumerate(reads)]
    nested = [tool_line(1, "wait_for_task", task_id=task_id, padding=[[]] * 1_000_000)] * 2
    with ExitStack() as stack:
        for flood in [reads] * 100 + [cancelled] * 5 + [nested] * 5:
            client = stack.enter_context(RawSocket(daemon))
            client.socket.settimeout(1 if flood is nested else 0)
            with suppress(BlockingIOError, TimeoutError):
                client.socket.sendall(b"".join(flood))
        assert project.review()["status"] == "ACCEPTED"
    assert peak_mib(daemon) < 500


def test_a_flood_on_one_task_is_refused_while_another_goes_on(daemon, project):
    flooded, other, answers, over = project.draft(), project.take(), Counter(), threading.Event()
    lease_id = project.agent.call("claim_task", task_id=flooded)["lease_id"]
    burst = tool_line(1, "renew_lease", task_id=flooded, lease_id=lease_id) * limits.CALLS_PER_CONNECTION_MAX

    def flood(_):
        with RawSocket(daemon) as client:
            while not over.is_set():
                client.send(burst)
                answers.update([body(client.read()).get("error") for _ in range(limits.CALLS_PER_CONNECTION_MAX)])

    with ThreadPoolExecutor(8) as pool:
        floods = pool.map(flood, range(8))
        try:
            while not answers["busy"]:
                project.agent.call("renew_lease", task_id=other)
            for _ in range(20):
                project.agent.call("renew_lease", task_id=other)
        finally:
            over.set()
        list(floods)
    assert set(answers) == {None, "busy"}
    # Behind the flood's mailbox, each call would have waited for this many of its commits.
    first, *_, last = (event["seq"] for event in project.events(other)[-20:])
    print(f"flood commits for each call on the other task: {(last - first) / 19 - 1:.1f}")
    assert (last - first) / 19 < limits.MAILBOX_SIZE_MAX / 4


@pytest.mark.timeout(600)
def test_five_thousand_cycles_leave_descriptors_and_memory_flat(daemon, project):
    process, task_id = psutil.Process(daemon.process.pid), project.draft()
    # A claim in a repository starts git, which is slow, so only each twentieth is made there.
    project.person.call("register_project", name="plain", root_path=str(daemon.scripts))
    project.person.call("draft_task", project="plain", slug="a", title="A", task_text="Do it.", ai_eligible=True)

    def cycles(count):
        for number in range(count):
            with daemon.agent() as client:
                held = client.call("claim_task", project="plain" if number % 20 else project.name)
                client.call("release_task", task_id=held["task_id"])
        project.task(task_id)
        return process.num_fds(), process.memory_info().rss / MIB

    (descriptors, memory), (later_descriptors, later_memory) = cycles(1000), cycles(4000)
    print(f"descriptors: {descriptors} to {later_descriptors}; memory: {memory:.1f} to {later_memory:.1f} MiB")
    assert later_descriptors <= descriptors + 6  # The search index may have opened its files since.
    assert later_memory < memory + 15


@pytest.mark.timeout(600)
def test_two_hundred_reports_at_once_keep_to_the_concurrency_and_the_disk_budget(daemon, project):
    steps = project.folder / "steps"
    litter = 'cd "$VERDICTD_CHECKOUT"; mkdir kept; touch kept/file; chmod 0 kept'
    project.reviewer(f"echo 1 >> {steps}\n{litter}\n{says('accept')}echo -1 >> {steps}\n")
    daemon.home.run_logs.mkdir()
    for number in range(50):
        (daemon.home.run_logs / f"earlier-{number}.log").touch()
    task_ids = [project.take() for _ in range(200)]
    project.repo.write({task_id: task_id for task_id in task_ids})

    def report(task_id):
        with daemon.agent(session=f"author of {project.name}") as client:
            client.call("submit_report", task_id=task_id, report="Done.", paths=[task_id])

    with ThreadPoolExecutor(len(task_ids)) as pool:
        list(pool.map(report, task_ids))
    assert {project.wait(task_id)["status"] for task_id in task_ids} == {"ACCEPTED"}
    changes = list(map(int, steps.read_text().split()))
    assert len(changes) == 2 * len(task_ids)
    assert max(sum(changes[:end]) for end in range(len(changes))) <= 2
    peak_mib(daemon)
    for glob, count_max in {"runs/*": 0, "run-logs/*": 200, "stores/*/objects/pack/*.pack": PACKS_MAX}.items():
        while len(list(daemon.home.root.glob(glob))) > count_max:
            time.sleep(0.1)  # Cleaning up sends no signal.
    print(subprocess.check_output(["du", "-sh", daemon.home.stores], text=True))


def test_a_huge_diff_is_shown_in_bounded_memory(daemon, project):
    project.policy(reviewers=["human"])
    task = project.review({f"{number}.txt": f"{'x' * 999}\n" * 2000 for number in range(100)})
    assert project.person.call("task_diff", task_id=task["task_id"])["is_cut"]
    assert peak_mib(daemon) < 200


def test_each_limit_is_refused(daemon):
    with Project(daemon) as project, RawSocket(daemon) as client:
        for fields in ({"task_text": "я" * (limits.TEXT_BYTES_MAX // 2 + 1)}, {"title": "x" * 501}):
            with refused("too_large"):
                project.draft(**fields)
        largest = project.draft(task_text="\\" * limits.TEXT_BYTES_MAX, title="x" * limits.TITLE_CHARS_MAX)
        for _ in range(limits.PAGE_ITEMS_MAX):
            project.draft()
        for tool, arguments in (("get_task", {"task_id": largest}), ("list_tasks", {"limit": limits.PAGE_ITEMS_MAX})):
            client.send(tool_line(1, tool, **arguments))
            assert len(client.reader.readline()) < limits.REPLY_BYTES_MAX
        page = client.call("list_tasks", limit=10**9)
        assert page.get("error") == "too_large" or len(page["items"]) <= limits.PAGE_ITEMS_MAX
        for _ in range(2048):
            client.send(b"x" * MIB)
        assert client.exchange(b"\n")["error"]["data"]["error"] == "too_large"
        assert client.call("list_projects")["items"]
    assert peak_mib(daemon) < 200
