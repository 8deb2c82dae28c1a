"""Import, export, verify and search on a large journal: `python -m benchmarks.scale [TASKS]`.

Each task has ten events, 1 KB of text and a 2 KB report. Words are invented, and drawn by Zipf's law from 50,000,
less the 30 commonest, which in real text are stop words. Queries are drawn the same way.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from typing import Any

from benchmarks.lifecycle import live
from verdictd.daemon.mcp.client import Client
from verdictd.daemon.scratch import VERDICTD, ScratchDaemon
from verdictd.protocol.refusals import Refused

PROJECTS, CALLS, SECONDS = 10, 200, 3
draw = random.Random(1)
WORDS = ["".join(draw.choices("abcdefghiklmnoprtuvw", k=draw.randint(4, 8))) for _ in range(50_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(31, len(WORDS) + 31)))


def words(count: int) -> str:
    return " ".join(draw.choices(WORDS, cum_weights=WEIGHTS, k=count))


def prose(count: int) -> str:
    """About four words in ten are stop words."""
    return words(count * 6 // 10) + " of the" * (count // 5)


def history(tasks: int) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    for project in (f"p{number}" for number in range(PROJECTS)):
        # The searches come from one of the projects, as an agent's do.
        root = os.getcwd() if project == "p1" else f"/nowhere/{project}"
        yield "_general", project, "ProjectRegistered", {"name": project, "root_path": root}
    for number in range(tasks):
        project = f"p{number % PROJECTS}"
        for event_type, payload in [
            ("TaskDrafted", {"project": project, "title": words(6), "task_text": prose(180)}),
            ("Delegated", {"executor": "bench"}),
            *[("LeaseRenewed", {"expires_at": "2026-01-01T00:15:00Z"})] * 5,
            ("ReportSubmitted", {"report": prose(360)}),
            ("ReviewStarted", {}),
            ("Accepted", {"outcome": "accepted"}),
        ]:
            yield f"{project}/t{number}", project, event_type, payload


def command(daemon: ScratchDaemon, *arguments: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([*VERDICTD, *arguments], env=daemon.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, peak_mb = time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{arguments[0]:7}{seconds:6.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak_mb:.0f} MB")


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """p50 and p99, in milliseconds."""
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), sorted(times)[int(CALLS * 0.99)]


def searches(daemon: ScratchDaemon, tasks: int) -> None:
    with daemon.agent() as agent:
        started, found = time.perf_counter(), None
        while found is None:
            with suppress(Refused):
                found = agent.call("search_precedents", query="first")
        megabytes = (daemon.home.root / "search.db").stat().st_size / 2**20
        print(f"index  {time.perf_counter() - started:6.1f} s, {megabytes:.0f} MB on disk")
        get, _ = timed(lambda: agent.call("get_task", task_id=f"p0/t{draw.randrange(0, tasks, PROJECTS)}"))
        print(f"get_task: p50 {get:.2f} ms")
        cases: dict[str, Callable[[], dict[str, str]]] = {
            "three words": lambda: {"query": words(3)},
            "three words, one project": lambda: {"query": words(3), "project": "p3"},
            "three words, a status that none has": lambda: {"query": words(3), "status": "FAILED"},
            "the three commonest words": lambda: {"query": " ".join(WORDS[:3])},
            "a task's whole text": lambda: {"query": prose(180)},
        }
        for name, arguments in cases.items():
            p50, p99 = timed(lambda: agent.call("search_precedents", **arguments()))  # noqa: B023
            print(f"{name}: p50 {p50:.1f} ms ({p50 / get:.0f}x get_task), p99 {p99:.1f} ms")


def keep_searching(agent: Client, until: float) -> int:
    count = 0
    while time.perf_counter() < until:
        agent.call("search_precedents", query=words(3))
        count += 1
    return count


def writers(daemon: ScratchDaemon) -> None:
    with daemon.person() as person, ThreadPoolExecutor(9) as pool:
        person.call("register_project", name="bench", root_path=str(daemon.folder / "no-repository"))
        lives, searched = [0, 0], 0
        for turn in range(6):
            person.call("search_precedents", query="first")
            until = time.perf_counter() + SECONDS
            runs = [pool.submit(live, daemon, f"t{turn}-{each}", until) for each in range(8)]
            searched += keep_searching(person, until) if turn % 2 else 0
            lives[turn % 2] += sum(len(run.result()) for run in runs)
        print(f"8 writers keep {lives[1] / lives[0]:.0%} of their rate beside {searched / SECONDS / 3:.0f} searches/s")


def main(tasks: int) -> None:
    daemon = ScratchDaemon()
    try:
        common = {"at": "2026-01-01T00:00:00Z", "title": "A task", "via": "mcp", "key": None, "format": 1}
        common["actor"] = {"id": "bench", "kind": "agent", "name": "bench"}
        with (path := daemon.folder / "export.jsonl").open("w") as file:
            for seq, (task_id, project, event_type, payload) in enumerate(history(tasks), 1):
                line = {"seq": seq, "task_id": task_id, "project": project, "type": event_type, "payload": payload}
                print(json.dumps(common | line), file=file)
        print(f"{tasks} tasks, {seq} events, {path.stat().st_size / 2**20:.0f} MB")
        for arguments in (("import", str(path)), ("export",), ("verify",), ("backup",)):
            command(daemon, *arguments)
        daemon.start()
        searches(daemon, tasks)
        writers(daemon)
    finally:
        daemon.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
