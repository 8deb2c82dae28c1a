"""A task's life, with fsync on, beside the peers: create with 1 KB of text, take, report 2 KB, close."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from secrets import token_hex

from benchmarks import peers
from benchmarks.measure import Step, Worker, judge, rate, table
from benchmarks.sessions import Session, on_bridge, on_socket
from benchmarks.texts import REPORT, TASK_TEXT
from verdictd.daemon.scratch import ScratchDaemon

_SECONDS, _ROUNDS = 3, 3
_WRITES_IN_A_LIFE = 4
_OURS = "verdictd, on the socket"
_TIMES_FASTER = {peers.DBOS: {1: 1, 8: 3}, peers.BACKLOG: {1: 20, 8: 75}}
Connect = Callable[..., AbstractContextManager[Session]]


def lives(daemon: ScratchDaemon, connect: Connect = on_socket, project: str = "bench") -> Worker:
    if project == "bench":
        with daemon.person() as person:
            person.call("register_project", name=project, root_path=str(daemon.folder / "no-repository"))

    @contextmanager
    def client(_: int) -> Iterator[Step]:
        with connect(daemon) as agent, connect(daemon, as_person=True) as person:

            def live() -> None:
                slug = token_hex(8)
                task = agent.call("draft_task", project=project, slug=slug, title=slug, task_text=TASK_TEXT)
                agent.text("delegate", task_id=task["task_id"], executor="bench")
                agent.text("submit_report", task_id=task["task_id"], report=REPORT)
                person.text("accept", task_id=task["task_id"])

            yield live

    return client


def _verdictd(connect: Connect, clients: int, seconds: float) -> float:
    with ScratchDaemon() as daemon:
        return rate(lives(daemon, connect), clients, seconds)


def beside_peers() -> None:
    """Each system starts empty for each run. The systems take turns, and each is given its best round."""
    systems = {
        _OURS: partial(_verdictd, on_socket),
        "verdictd, through bridges": partial(_verdictd, on_bridge),
        **peers.lifecycles(),
    }
    rounds = [
        {(name, clients): measure(clients, _SECONDS) for clients in (1, 8) for name, measure in systems.items()}
        for _ in range(_ROUNDS)
    ]
    best = {case: max(each[case] for each in rounds) for case in rounds[0]}
    worst = {case: min(each[case] for each in rounds) for case in rounds[0]}
    table(
        ["Lifecycles/s", "1 client, best", "worst", "8 clients, best", "worst"],
        [[name, *(each[name, clients] for clients in (1, 8) for each in (best, worst))] for name in systems],
    )
    for peer, targets in _TIMES_FASTER.items():
        for clients, times in targets.items():
            judge(f"against {peer}, {clients} at once", best[_OURS, clients] / best[peer, clients], "x", at_least=times)


def beside_ping() -> None:
    @contextmanager
    def pinger(_: int) -> Iterator[Step]:
        with on_socket(daemon) as session:
            yield partial(session.request, "ping", {})

    with ScratchDaemon() as daemon:
        rounds = [(rate(pinger, 32, _SECONDS), rate(lives(daemon), 32, _SECONDS)) for _ in range(_ROUNDS)]
    pings, lifecycles = map(max, zip(*rounds, strict=True))
    table(["32 clients", "A second"], [["ping", pings], ["durable writes", _WRITES_IN_A_LIFE * lifecycles]])
    judge("durable writes against ping", 100 * _WRITES_IN_A_LIFE * lifecycles / pings, "%", at_least=20)
