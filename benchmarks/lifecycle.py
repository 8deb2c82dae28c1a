"""A task's life, with fsync on, beside the peers: create with 1 KB of text, take, report 2 KB, close."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from secrets import token_hex
from statistics import median

from benchmarks import peers
from benchmarks.history import wait_for_index
from benchmarks.measure import Measure, Step, Worker, judge, rate, table
from benchmarks.sessions import Session, on_bridge, on_socket
from benchmarks.texts import REPORT, TASK_TEXT
from verdictd.daemon.client.scratch import ScratchDaemon

_SECONDS, _ROUNDS = 3, 5
_SUSTAINED_S, _SUSTAINED_ROUNDS = 30, 3
_WRITES_IN_A_LIFE = 4
_OURS = "verdictd, on the socket"
_TIMES_FASTER = {(peers.DBOS, 1): 1, (peers.DBOS, 8): 3, (peers.BACKLOG, 1): 20, (peers.BACKLOG, 8): 75}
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


def _compare(systems: dict[str, Measure], client_counts: Sequence[int], seconds: int, round_count: int) -> None:
    """Each system starts empty for each run. They take turns, and only rates from one round are compared."""
    rounds = [
        {(name, clients): measure(clients, seconds) for clients in client_counts for name, measure in systems.items()}
        for _ in range(round_count)
    ]

    def spread(name: str, clients: int) -> str:
        rates = [each[name, clients] for each in rounds]
        return f"{median(rates):.3g} ({min(rates):.3g} to {max(rates):.3g})"

    table(
        [f"Lifecycles/s over {seconds} s", *(f"{clients} at once" for clients in client_counts)],
        [[name, *(spread(name, clients) for clients in client_counts)] for name in systems],
    )
    for peer, clients in rounds[0]:
        if times := _TIMES_FASTER.get((peer, clients)):
            ratio = median(each[_OURS, clients] / each[peer, clients] for each in rounds)
            judge(f"against {peer}, {clients} at once for {seconds} s", ratio, "x", at_least=times)


def beside_peers() -> None:
    systems = {
        "verdictd, through bridges": partial(_verdictd, on_bridge),
        _OURS: partial(_verdictd, on_socket),
        **peers.lifecycles(),
    }
    _compare(systems, (1, 8), _SECONDS, _ROUNDS)
    # Search indexing waits out a short burst, and this is too long for that.
    _compare({name: systems[name] for name in (_OURS, peers.DBOS)}, (8,), _SUSTAINED_S, _SUSTAINED_ROUNDS)


def beside_ping() -> None:
    @contextmanager
    def pinger(_: int) -> Iterator[Step]:
        with on_socket(daemon) as session:
            yield partial(session.request, "ping", {})

    with ScratchDaemon() as daemon:
        rounds = []
        for _ in range(_ROUNDS):
            rounds.append((rate(pinger, 32, _SECONDS), _WRITES_IN_A_LIFE * rate(lives(daemon), 32, _SECONDS)))
            wait_for_index(daemon)  # Or the next pings would share the processor with it.
    medians = map(median, zip(*rounds, strict=True))
    table(["32 clients", "A second"], zip(("ping", "durable writes"), medians, strict=True))
    judge("durable writes against ping", median(100 * writes / pings for pings, writes in rounds), "%", at_least=20)
