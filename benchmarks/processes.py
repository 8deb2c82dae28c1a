"""The two processes that start most often: the bridge, and a command."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.history import SMALL, daemon_with
from benchmarks.measure import MB, judge, medians, percentile, run, table
from benchmarks.sessions import Session, on_bridge, processes_of
from verdictd.daemon.client.scratch import ScratchDaemon

_STARTS = 21


def _session_costs(connect: Callable[[], AbstractContextManager[Session]]) -> tuple[float, float]:
    """Milliseconds to the answer to `initialize`, and resident megabytes once the tools are listed."""
    started = time.perf_counter()
    with connect() as session:
        first_reply_ms = 1000 * (time.perf_counter() - started)
        session.request("tools/list", {})
        return first_reply_ms, sum(process.memory_info().rss for process in processes_of(session.pid)) / MB


def bridge() -> None:
    with ScratchDaemon() as daemon, peers.backlog_project(with_git=True) as backlog:
        turns = [(*_session_costs(partial(on_bridge, daemon)), *_session_costs(backlog)) for _ in range(_STARTS)]
    our_ms, our_mb, their_ms, their_mb = (percentile(each, 0.5) for each in zip(*turns, strict=True))
    table(
        ["A session", "first reply, ms", "resident MB"],
        [["verdictd connect", our_ms, our_mb], [peers.BACKLOG, their_ms, their_mb]],
    )
    judge(f"the first reply, against {peers.BACKLOG}", our_ms / their_ms, "x", at_most=0.2)
    judge("memory for a session", our_mb, " MB", at_most=15)


def command() -> None:
    verdictd = str(Path(sys.executable).with_name("verdictd"))
    commands = {"python -c pass": [sys.executable, "-c", "pass"], "verdictd list": [verdictd, "list"]}
    with daemon_with(SMALL) as daemon:
        bare, listing = medians([partial(run, each, daemon.env) for each in commands.values()], _STARTS)
    table(["Whole process", "p50, ms"], zip(commands, (bare, listing), strict=True))
    judge("verdictd list against python -c pass", listing / bare, "x", at_most=8)
