"""Holding a sandboxed command to its caps on memory, processes and disk, and keeping the disk's last room for the rest.

Only a cgroup could do this exactly, and a user's daemon cannot count on one. So the command is watched, the more often
the nearer it is to a cap, and the kernel's own limits stand behind that for what can outrun a look.
"""

import os
import shutil
import stat
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import psutil
from anyio import to_thread

from verdictd.daemon.host.config import CapsConfig
from verdictd.daemon.host.disk import FREE_BYTES_MIN, NoRoom

_MIB = 1 << 20
_DISK_BYTES_DEFAULT = 32 << 30
_RESERVE_BYTES_MAX = 1 << 30
_FILE_BYTES_MIN = 4096
_FASTEST_WRITE_BYTES_PER_S = 4 << 30
_LOOK_S_MIN, _LOOK_S_MAX = 0.002, 0.25
_MEASURE_EVERY_S = 30
_THREADS_PER_PROCESS = 4


class OverCap(Exception):
    def __init__(self, cap: str, key: str) -> None:
        super().__init__(f"ended for passing its cap of {cap}, which is `[caps] {key}` in config.toml")


@dataclass(frozen=True)
class Caps:
    memory_bytes: int
    processes: int
    disk_bytes: int

    @classmethod
    def of(cls, config: CapsConfig, folder: Path) -> Caps:
        """The defaults go by the machine's size and not by what is free, so what others use never fails a run."""
        memory = config.memory_mib * _MIB if config.memory_mib else psutil.virtual_memory().total * 3 // 4
        disk_default = min(_DISK_BYTES_DEFAULT, shutil.disk_usage(folder).total // 3)
        return cls(memory, config.processes, config.disk_mib * _MIB if config.disk_mib else disk_default)


class CapWatch:
    """For one command, which can write only to `folders`."""

    def __init__(self, caps: Caps, folders: Sequence[Path]) -> None:
        self._caps, self._folders = caps, folders
        self._began_ns = time.time_ns()
        self._free_at_start = self._free_when_measured = free = self._free()
        self._size = 0
        self._reserve = FREE_BYTES_MIN + min(_RESERVE_BYTES_MAX, (free - FREE_BYTES_MIN) // 4)
        # A little over the cap, so that the watch is first and names it.
        self._file_bytes_max = min(caps.disk_bytes * 9 // 8, free - self._reserve)
        self._fault: Exception | None = None
        self._is_disks_fault = False
        if free <= FREE_BYTES_MIN:
            raise self._no_room()

    def limited(self, argv: Sequence[str]) -> list[str]:
        """Put a command under the kernel's limits. They are set inside, where they count only this run."""
        limits = [f"ulimit -f {self._file_bytes_max // 512}"]
        if sys.platform == "linux":
            tasks = self._caps.processes * _THREADS_PER_PROCESS
            # bash and dash name it differently. If memory runs out between two looks, the kernel ends this run first.
            limits += [f"ulimit -u {tasks} || ulimit -p {tasks}", "echo 1000 >/proc/self/oom_score_adj"]
        return ["/bin/sh", "-c", f'{{ {"; ".join(limits)}; }} 2>/dev/null; exec "$@"', "sh", *argv]

    async def until_passed(self, pid: int) -> None:
        """It looks from a thread of its own, which a busy event loop does not hold up."""
        over = threading.Event()

        async def stop_when_cancelled() -> None:
            try:
                await anyio.sleep_forever()
            finally:
                over.set()

        async with anyio.create_task_group() as group:
            group.start_soon(stop_when_cancelled)
            await to_thread.run_sync(self._watch, pid, over, limiter=anyio.CapacityLimiter(1))
            group.cancel_scope.cancel()

    def settle(self, exit_code: int | None) -> None:
        """Once the command has ended, raise for what it passed. What filled the disk is removed first. It blocks."""
        if self._fault is None and (exit_code != 0 or self._headroom() <= 0):
            self._judge_disk([], has_failed=exit_code != 0)
        if self._is_disks_fault:
            for path, status in self._entries():
                if stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= self._began_ns:
                    with suppress(OSError):
                        os.unlink(path)
        if self._fault:
            raise self._fault

    def _watch(self, pid: int, over: threading.Event) -> None:
        counted_at = measured_at = time.monotonic()
        while self._fault is None:
            if over.wait(min(max(self._headroom() / _FASTEST_WRITE_BYTES_PER_S, _LOOK_S_MIN), _LOOK_S_MAX)):
                return
            now, is_near = time.monotonic(), self._headroom() <= 0
            # Others can free room as fast as this run takes it, so it is also measured now and then.
            if is_near or now - measured_at > _MEASURE_EVERY_S:
                self._measure(_descendants(pid), is_near)
                measured_at = now
            if self._fault is None and now - counted_at >= _LOOK_S_MAX:
                self._judge_processes(_descendants(pid))
                counted_at = now

    def _measure(self, processes: list[psutil.Process], is_near: bool) -> None:
        """Measuring takes a while, in which a run that is near the limit must not write on."""
        paused = processes if is_near else []
        for process in paused:
            with suppress(psutil.Error):
                process.suspend()
        self._judge_disk(processes)
        for process in [] if self._fault else paused:
            with suppress(psutil.Error):
                process.resume()

    def _judge_processes(self, processes: list[psutil.Process]) -> None:
        caps = self._caps
        if len(processes) > caps.processes:
            self._fault = OverCap(f"{caps.processes:,} processes", "processes")
        # The quick sum counts shared pages once for each process, so it can only rule a breach out.
        elif all(_memory(processes, is_exact) > caps.memory_bytes for is_exact in (False, True)):
            self._fault = OverCap(f"{caps.memory_bytes // _MIB:,} MiB of memory", "memory_mib")

    def _judge_disk(self, processes: list[psutil.Process], *, has_failed: bool = False) -> None:
        files = {status.st_ino: status for _, status in self._entries()} | self._unlinked_files(processes)
        self._size = sum(max(status.st_blocks * 512, _FILE_BYTES_MIN) for status in files.values())
        self._free_when_measured = free = self._free()
        written = [status for status in files.values() if status.st_ctime_ns >= self._began_ns]
        is_main_writer = 2 * sum(status.st_blocks * 512 for status in written) >= self._free_at_start - free
        largest = max((status.st_size for status in written), default=0) if has_failed else 0
        if max(self._size, largest) > self._caps.disk_bytes:
            self._fault = OverCap(f"{self._caps.disk_bytes // _MIB:,} MiB of disk", "disk_mib")
        elif free <= (self._reserve if is_main_writer else FREE_BYTES_MIN) or largest + 512 > self._file_bytes_max:
            self._fault = self._no_room()
        elif free <= self._reserve:
            self._reserve = (free + FREE_BYTES_MIN) // 2  # Something else took the room, and this run may go on.
        self._is_disks_fault = self._fault is not None

    def _headroom(self) -> int:
        """Give what it can still write, if all that the disk has lost since it was measured is its doing."""
        free = self._free()
        return min(free - self._reserve, self._caps.disk_bytes - self._size - (self._free_when_measured - free))

    def _free(self) -> int:
        return shutil.disk_usage(self._folders[0]).free

    def _no_room(self) -> NoRoom:
        return NoRoom(
            f"the disk of {self._folders[0]} had {self._free_at_start // _MIB:,} MiB free, which is too little"
        )

    def _entries(self) -> Iterator[tuple[str, os.stat_result]]:
        waiting = list(map(str, self._folders))
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    with suppress(OSError):
                        yield entry.path, entry.stat(follow_symlinks=False)
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)

    def _unlinked_files(self, processes: list[psutil.Process]) -> dict[int, os.stat_result]:
        """Find open files that have no name, such as pytest's captured output. Only Linux shows them."""
        device, found = self._folders[0].stat().st_dev, {}
        for process in processes:
            with suppress(OSError):
                for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                    with suppress(OSError):
                        if (status := descriptor.stat()).st_nlink == 0 and status.st_dev == device:
                            found[status.st_ino] = status
        return found


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _memory(processes: list[psutil.Process], is_exact: bool) -> int:
    """Add up their memory, with the files in the sandbox's /dev/shm, which are memory too."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            resident = process.memory_info().rss
            with suppress(psutil.AccessDenied, AttributeError):  # macOS has no such figure.
                resident = process.memory_full_info().pss if is_exact else resident
            total += resident
    with suppress(OSError, IndexError):
        total += shutil.disk_usage(f"/proc/{processes[1].pid}/root/dev").used
    return total
