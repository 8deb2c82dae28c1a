"""Export, import, verify and backup, on a journal and on one ten times its size."""

import subprocess
from contextlib import closing

from benchmarks.history import LARGE, daemon_with
from benchmarks.measure import judge, seconds_and_peak_mb, table
from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.host.home import VERDICTD

_USUAL = LARGE // 10


def _costs(tasks: int) -> dict[str, tuple[float, float]]:
    with daemon_with(tasks) as daemon, closing(ScratchDaemon()) as fresh:
        with (exported := daemon.folder / "export.jsonl").open("wb") as file:
            costs = {"export": seconds_and_peak_mb([*VERDICTD, "export"], daemon.env, file)}
        costs["import"] = seconds_and_peak_mb([*VERDICTD, "import", str(exported)], fresh.env, subprocess.DEVNULL)
        for name in ("verify", "backup"):
            costs[name] = seconds_and_peak_mb([*VERDICTD, name], daemon.env, subprocess.DEVNULL)
        return costs


def main() -> None:
    usual, large = _costs(_USUAL), _costs(LARGE)
    table(
        ["Command", f"{_USUAL:,} tasks, s", "peak MB", f"{LARGE:,} tasks, s", "peak MB"],
        [[name, *usual[name], *large[name]] for name in usual],
    )
    for name in ("export", "import", "verify"):
        # Linear and bounded, with the same half again that the other ratios of size are allowed.
        judge(f"{name}, time", large[name][0] / usual[name][0], "x", at_most=15)
        judge(f"{name}, memory", large[name][1] / usual[name][1], "x", at_most=1.5)
