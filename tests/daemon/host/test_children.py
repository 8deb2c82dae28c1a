import os
import signal
import sys

import psutil
import pytest
import trio._core._thread_cache

from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.sandbox.process import Child, run_child


def child(tmp_path, *argv, **fields):
    return Child(argv, tmp_path, clean_environment(), **{"timeout_s": 60} | fields)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
async def test_a_sandboxed_command_outlives_idle_worker_threads(tmp_path):
    """trio ends a thread that has been idle for ten seconds."""
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--die-with-parent"]
    assert await run_child(child(tmp_path, *sandbox, "sleep", "11"), print) == 0


async def test_no_descriptor_or_zombie_is_left_however_it_ends(tmp_path):
    me = psutil.Process()
    before = (me.num_fds(), me.children())
    assert await run_child(child(tmp_path, "false", stdin=b"unread" * 100_000), print, print) == 1
    assert await run_child(child(tmp_path, "sleep", "300", timeout_s=0.01), print) is None
    with trio.CancelScope() as scope:
        await run_child(child(tmp_path, "sh", "-c", "echo; sleep 300"), lambda _: scope.cancel())
    with pytest.raises(FileNotFoundError):
        await run_child(child(tmp_path, "no-such-program"), print)
    assert (me.num_fds() <= before[0], set(me.children()) <= set(before[1])) == (True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to their reaper")
async def test_a_leftover_is_ended_though_it_left_its_group_and_its_environment(tmp_path):
    (script := tmp_path / "again").write_text('[ "$1" ] && echo $$ > "$1"; exec /bin/sh "$0"')
    os.mkfifo(tmp_path / "started")
    for _ in range(5):
        said = []
        escape = f"(setsid env -i /bin/sh {script} started >/dev/null 2>&1 &); cat started"
        assert await run_child(child(tmp_path, "sh", "-c", escape), said.append) == 0
        assert not psutil.pid_exists(int(b"".join(said)))


async def test_a_command_gets_its_signals_and_nothing_of_the_reapers(tmp_path):
    said = []
    script = "yes | head -1; ls /dev/fd | wc -l; kill -TERM $$"
    assert await run_child(child(tmp_path, "sh", "-c", script), said.append) == -signal.SIGTERM
    assert b"".join(said).split() == [b"y", b"4"]
