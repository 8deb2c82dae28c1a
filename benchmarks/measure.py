"""Timing calls and processes, and judging a figure against its target."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import IO

import psutil

MB = 2**20
SCRATCH = Path(os.environ.get("BENCH_CACHE") or Path.home() / ".cache/verdictd-bench")
"""Peers and built journals are kept here from one run to the next."""
missed: list[str] = []

Step = Callable[[], object]
Worker = Callable[[int], AbstractContextManager[Step]]
"""From a client's number to its connection, as the step that it repeats."""
Measure = Callable[[int, float], float]
"""From a number of clients and of seconds to lifecycles a second."""


def judge(what: str, figure: float, unit: str, *, at_least: float = 0, at_most: float = float("inf")) -> None:
    is_met = at_least <= figure <= at_most
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(f"  {'met   ' if is_met else 'MISSED'} {what}: {figure:.3g}{unit} ({target}{unit})")
    if not is_met:
        missed.append(what)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for docs/performance.md."""
    cells = [heads, *([_shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in (heads, ["-" * width for width in widths], *cells[1:]):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")


def _shown(cell: object) -> str:
    return (f"{cell:,.0f}" if cell >= 10 else f"{cell:.2g}") if isinstance(cell, float) else str(cell)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[int(len(values) * share)]


def milliseconds(step: Step) -> float:
    started = time.perf_counter()
    step()
    return 1000 * (time.perf_counter() - started)


def medians(steps: Sequence[Step], repeats: int) -> list[float]:
    """In milliseconds. The steps take turns, so that a change in the machine's load hits them alike."""
    turns = [[milliseconds(step) for step in steps] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def rate(worker: Worker, clients: int, seconds: float) -> float:
    """Steps a second, in all. The clock starts once every client has connected and taken one step."""
    with ThreadPoolExecutor(clients) as pool, ExitStack() as stack:
        steps = [stack.enter_context(worker(number)) for number in range(clients)]
        for step in steps:
            step()
        started = time.perf_counter()

        def repeat(step: Step) -> int:
            count = 0
            while time.perf_counter() < started + seconds:
                step()
                count += 1
            return count

        return sum(pool.map(repeat, steps)) / (time.perf_counter() - started)


def run(command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None, given: str = "") -> str:
    done = subprocess.run(command, env=env, cwd=cwd, input=given, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)[:200]} failed: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done.stdout


def seconds_and_peak_mb(command: Sequence[str], env: Mapping[str, str], output: IO[bytes] | int) -> tuple[float, float]:
    """Memory is sampled, since the peak that `wait4` reports starts at the parent's."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, env=env, stdout=output) as process:
        while process.poll() is None:
            time.sleep(0.02)
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - started, peak / MB
