"""A large journal against a small one: calls, the board, start-up and search."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from secrets import token_hex
from threading import Event

from benchmarks.history import LARGE, PROJECTS, SMALL, daemon_with, task_id_of, wait_for_index
from benchmarks.lifecycle import lives
from benchmarks.measure import MB, Step, judge, medians, milliseconds, percentile, rate, table
from benchmarks.sessions import Session, on_socket
from benchmarks.texts import WORDS, draw, prose, words
from tests.support.board import Board
from verdictd.daemon.client.scratch import ScratchDaemon

_CALLS, _STARTS, _SECONDS = 300, 5, 3


def _steps(stack: ExitStack, daemon: ScratchDaemon, tasks: int) -> dict[str, Step]:
    agent, person = stack.enter_context(on_socket(daemon)), stack.enter_context(daemon.person())
    board = Board(person).enter()

    def claim() -> None:
        agent.call("release_task", task_id=agent.call("claim_task", project="p1")["task_id"])

    def draft(project: str) -> str:
        fields = {"slug": token_hex(8), "title": words(6), "task_text": "", "ai_eligible": True}
        return person.call("draft_task", project=project, **fields)["task_id"]

    # So that both journals fill the list and the board's inbox, and the same amount is shown.
    for _ in range(20):
        draft("p1")
        agent.call("delegate", task_id=(failing := draft("p3")), executor="bench")
        agent.call("mark_failed", task_id=failing, reason=words(20))
        agent.call("delegate", task_id=(waiting := draft("p3")), executor="bench")
        agent.call("submit_report", task_id=waiting, report=words(20))
    wait_for_index(daemon)
    return {
        "a lifecycle's four writes": stack.enter_context(lives(daemon, project="p2")(0)),
        "get_task": partial(_get_any, agent, tasks),
        "list_tasks, ready in one project": partial(agent.text, "list_tasks", project="p1", ready=True),
        "claim_task and release_task": claim,
        "the board": board.view,
    }


def _get_any(agent: Session, tasks: int) -> None:
    agent.text("get_task", task_id=task_id_of(draw.randrange(tasks)))


def _start_up_ms(daemon: ScratchDaemon) -> float:
    """Until the first answer, since some of the work comes after the socket is open."""
    daemon.stop()
    started = time.perf_counter()
    daemon.start()
    with daemon.agent() as agent:
        agent.call("list_tasks", limit=1)
    return 1000 * (time.perf_counter() - started)


def calls() -> None:
    with daemon_with(SMALL) as small, daemon_with(LARGE) as large, ScratchDaemon() as empty:
        print(f"The large journal takes {large.home.journal.stat().st_size / MB:.0f} MB.")
        with ExitStack() as stack:
            few, many = _steps(stack, small, SMALL), _steps(stack, large, LARGE)
            times = {name: medians([few[name], many[name]], _CALLS) for name in reversed(few)}
        starts = [(_start_up_ms(empty), _start_up_ms(large)) for _ in range(_STARTS)]
    times["start-up, against an empty journal"] = [percentile(each, 0.5) for each in zip(*starts, strict=True)]
    table(["p50, ms", f"{SMALL:,} tasks", f"{LARGE:,} tasks"], [[name, *each] for name, each in times.items()])
    for name, (before, after) in times.items():
        judge(name, after / before, "x", at_most=1.5)


_QUERIES: dict[str, Callable[[], dict[str, str]]] = {
    "three words": lambda: {"query": words(3)},
    "three words, one project": lambda: {"query": words(3), "project": f"p{draw.randrange(PROJECTS)}"},
    "three words, a rare status": lambda: {"query": words(3), "status": "FAILED"},
    "the three commonest words": lambda: {"query": " ".join(WORDS[:3])},
    "a task's whole text": lambda: {"query": prose(180)},
}


def search() -> None:
    """From inside a project, as an agent does, since ranking that project first is extra work."""
    with daemon_with(LARGE) as daemon, on_socket(daemon, cwd="/nowhere/p1") as agent:
        print(f"The index takes {(daemon.home.root / 'search.db').stat().st_size / MB:.0f} MB.")
        times = {"get_task": [milliseconds(partial(_get_any, agent, LARGE)) for _ in range(_CALLS)]}
        for name, query in _QUERIES.items():
            times[name] = [milliseconds(partial(agent.text, "search_precedents", **query())) for _ in range(_CALLS)]
        table(
            [f"{LARGE:,} tasks", "p50, ms", "p99, ms"],
            [[name, percentile(each, 0.5), percentile(each, 0.99)] for name, each in times.items()],
        )
        judge(
            "three words against get_task",
            percentile(times["three words"], 0.5) / percentile(times["get_task"], 0.5),
            "x",
            at_most=50,
        )
        alone = beside = 0.0
        for _ in range(3):
            alone += rate(lives(daemon), 8, _SECONDS)
            wait_for_index(daemon)
            with _searching(agent):
                beside += rate(lives(daemon), 8, _SECONDS)
            wait_for_index(daemon)
        judge("the rate that 8 writers keep beside a client that only searches", 100 * beside / alone, "%", at_least=50)


@contextmanager
def _searching(agent: Session) -> Iterator[None]:
    done = Event()

    def keep_searching() -> None:
        while not done.is_set():
            agent.text("search_precedents", query=words(3))

    with ThreadPoolExecutor(1) as pool:
        searcher = pool.submit(keep_searching)
        try:
            yield
        finally:
            done.set()
        searcher.result()
