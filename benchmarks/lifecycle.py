"""A task's life, with fsync on, beside the peers: create with 1 KB of text, take, report 2 KB, close."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from secrets import token_hex
from statistics import median

from benchmarks import peers
from benchmarks.measure import Step, Worker, judge, rate, table
from benchmarks.sessions import Session, on_bridge, on_socket
from benchmarks.texts import REPORT, TASK_TEXT
from verdictd.daemon.scratch import ScratchDaemon

_SECONDS, _ROUNDS, _SUSTAINED_S = 3, 5, 30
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
    """Each system starts empty for each run. They take turns, and only rates from one round are compared."""
    systems = {
        "verdictd, through bridges": partial(_verdictd, on_bridge),
        _OURS: partial(_verdictd, on_socket),
        **peers.lifecycles(),
    }
    rounds = [
        {(name, clients): measure(clients, _SECONDS) for clients in (1, 8) for name, measure in systems.items()}
        for _ in range(_ROUNDS)
    ]

    def spread(name: str, clients: int) -> str:
        rates = [each[name, clients] for each in rounds]
        return f"{median(rates):.3g} ({min(rates):.3g} to {max(rates):.3g})"

    table(["Lifecycles/s", "1 client", "8 clients"], [[name, spread(name, 1), spread(name, 8)] for name in systems])
    for peer, targets in _TIMES_FASTER.items():
        for clients, times in targets.items():
            ratio = median(each[_OURS, clients] / each[peer, clients] for each in rounds)
            judge(f"against {peer}, {clients} at once", ratio, "x", at_least=times)
    # Search indexing waits out a short burst, and this is too long for that.
    sustained = [[name, systems[name](8, _SUSTAINED_S)] for name in (_OURS, peers.DBOS)]
    table([f"8 clients for {_SUSTAINED_S} s", "Lifecycles/s"], sustained)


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
