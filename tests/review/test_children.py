import signal
import subprocess
import sys

import psutil
import pytest
import trio._core._thread_cache

from verdictd.daemon.review.confinement.leftovers import RUN_MARK, end_marked
from verdictd.daemon.review.confinement.process import Child, clean_environment, run_child


def child(tmp_path, *argv, **fields):
    return Child(argv, tmp_path, clean_environment(), tmp_path, **{"timeout_s": 60} | fields)


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
async def test_a_sandboxed_command_outlives_idle_worker_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(trio._core._thread_cache, "IDLE_TIMEOUT", 0.1)
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--die-with-parent"]
    assert await run_child(child(tmp_path, *sandbox, "sleep", "0.6"), print) == 0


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


def test_a_leftover_is_found_in_the_middle_of_an_exec(tmp_path):
    (script := tmp_path / "again").write_text('[ "$1" ] && echo started; exec sh "$0"')
    env = clean_environment() | {RUN_MARK: str(tmp_path)}
    for _ in range(30):
        with subprocess.Popen(["sh", script, "first"], env=env, stdout=subprocess.PIPE) as leftover:
            leftover.stdout.readline()
            end_marked(str(tmp_path))
            leftover.terminate()
        assert leftover.returncode == -signal.SIGKILL
