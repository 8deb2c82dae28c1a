"""Many live leases: what each costs, whether the daemon rests, and how late each expires."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import psutil

from benchmarks.history import wait_for_index
from benchmarks.measure import judge, percentile, table
from benchmarks.sessions import on_socket
from tests.support.daemon import TestDaemon

_LEASES, _CLIENTS = 10_000, 8
_DUE_OVER_S, _IDLE_S = 60, 5
_SETTLING_S = 17
"""The last write is followed by one pruning within 5 s, whose worker thread retires 10 s later."""


def _wake_ups(process: psutil.Process) -> int:
    """On Linux, the process's own count is only its first thread's."""
    is_linux = Path("/proc").exists()
    threads = [psutil.Process(thread.id) for thread in process.threads()] if is_linux else [process]
    return sum(thread.num_ctx_switches().voluntary for thread in threads)


def main() -> None:
    with TestDaemon() as daemon, ThreadPoolExecutor(_CLIENTS) as pool, ExitStack() as stack:
        agents = [stack.enter_context(on_socket(daemon)) for _ in range(_CLIENTS)]
        agents[0].call("register_project", name="bench", root_path=str(daemon.folder / "no-repository"))
        process, due = psutil.Process(daemon.process.pid), {}

        def for_every_task(act) -> None:
            list(pool.map(lambda seat: [act(agents[seat], n) for n in range(seat, _LEASES, _CLIENTS)], range(_CLIENTS)))
            wait_for_index(daemon)

        def draft(agent, number: int) -> None:
            agent.call("draft_task", project="bench", task_id=f"bench/{number}", title="Hold on", task_text="")

        def take(agent, number: int) -> None:
            seconds = math.ceil(first_due + _DUE_OVER_S * number / _LEASES - time.time())
            task = agent.call(
                "delegate", task_id=f"bench/{number}", executor="bench", lease_seconds=seconds, auto_renew=False
            )
            due[task["task_id"]] = datetime.fromisoformat(task["claim_expires_at"])

        started = time.time()
        for_every_task(draft)
        first_due = time.time() + 2 * (time.time() - started) + _SETTLING_S + _IDLE_S + 3
        before = process.memory_info().rss
        for_every_task(take)
        kilobytes = (process.memory_info().rss - before) / _LEASES / 1000

        time.sleep(_SETTLING_S)
        resting = _wake_ups(process)
        time.sleep(_IDLE_S)
        wake_ups = _wake_ups(process) - resting
        assert time.time() < first_due, "the machine was too busy to take every lease in time"

        time.sleep(max(due.values()).timestamp() + 2 - time.time())
        # An entry is logged once its event is on disk.
        expiries = [entry for entry in daemon.log_entries() if entry.get("type") == "LeaseExpired"]
    assert len(expiries) == _LEASES, f"only {len(expiries)} leases expired"
    late = [
        1000 * (datetime.fromisoformat(each["timestamp"]) - due[each["task_id"]]).total_seconds() for each in expiries
    ]
    table(
        ["Leases", "kB each", "late, p50 ms", "p99 ms", "worst ms"],
        [[f"{_LEASES:,}", kilobytes, percentile(late, 0.5), percentile(late, 0.99), max(late)]],
    )
    judge("memory for a lease", kilobytes, " kB", at_most=20)
    judge("an expiry on disk, after its deadline, p99", percentile(late, 0.99), " ms", at_most=50)
    judge(f"wake-ups in {_IDLE_S} idle seconds", wake_ups, "", at_most=0)
