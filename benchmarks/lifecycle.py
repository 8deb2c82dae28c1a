"""Times a task's life over the socket, with fsync on: draft 1 KB, delegate, report 2 KB, accept."""

import time
from concurrent.futures import ThreadPoolExecutor

from verdictd.daemon.scratch import ScratchDaemon

SECONDS = 4
TEXT, REPORT = "criteria " * 114, "evidence " * 228


def live(daemon: ScratchDaemon, name: str, until: float) -> list[float]:
    """How long each whole life took."""
    lives: list[float] = []
    with daemon.agent(name) as agent, daemon.person() as person:
        while (started := time.perf_counter()) < until:
            slug = f"{name}-{len(lives)}"
            task_id = agent.call("draft_task", project="bench", slug=slug, title=slug, task_text=TEXT)["task_id"]
            agent.call("delegate", task_id=task_id, executor="bench")
            agent.call("submit_report", task_id=task_id, report=REPORT)
            person.call("accept", task_id=task_id)
            lives.append(time.perf_counter() - started)
    return lives


def main() -> None:
    with ScratchDaemon() as daemon, daemon.person() as person:
        person.call("register_project", name="bench", root_path=str(daemon.folder / "no-repository"))
        print("clients  lifecycles/s  writes/s  p50 ms  p99 ms")
        for clients in (1, 8, 32):
            started = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                runs = [pool.submit(live, daemon, f"c{clients}-{each}", started + SECONDS) for each in range(clients)]
            rate = len(lives := sorted(life for run in runs for life in run.result())) / (time.perf_counter() - started)
            p50, p99 = (1000 * lives[int(len(lives) * share)] for share in (0.5, 0.99))
            print(f"{clients:7}  {rate:12.0f}  {4 * rate:8.0f}  {p50:6.1f}  {p99:6.1f}")


if __name__ == "__main__":
    main()
