import threading

import anyio
from anyio import to_thread

from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home


async def test_writers_that_wait_for_a_busy_store_hold_up_no_other(tmp_path):
    busy, other, repack = GitStore(Home(tmp_path), "busy"), GitStore(Home(tmp_path), "other"), threading.Event()
    at_once = []
    async with anyio.create_task_group() as group:
        for _ in range(3 * int(to_thread.current_default_thread_limiter().total_tokens)):
            group.start_soon(busy.write, lambda: (at_once.append(not repack.is_set()), repack.wait()))
        await anyio.wait_all_tasks_blocked()
        assert [await other.write(lambda: "pinned"), await to_thread.run_sync(lambda: "read")] == ["pinned", "read"]
        repack.set()
    assert sum(at_once) <= 1
