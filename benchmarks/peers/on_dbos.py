"""A lifecycle as a DBOS workflow of four durable steps, on SQLite with WAL. It runs in the peers' own environment."""

import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from dbos import DBOS

clients, seconds, task_text, report = int(sys.argv[1]), float(sys.argv[2]), *sys.argv[3:]


@DBOS.step()
def record(text: str) -> str:
    return text


@DBOS.workflow()
def live() -> None:
    for text in (task_text, "taken", report, "closed"):
        record(text)


def repeat(until: float) -> int:
    count = 0
    while time.perf_counter() < until:
        live()
        count += 1
    return count


with closing(sqlite3.connect("dbos.sqlite")) as db:
    db.execute("PRAGMA journal_mode = WAL")
DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.sqlite", "log_level": "ERROR"})
DBOS.launch()
repeat(time.perf_counter() + 0.3)
with ThreadPoolExecutor(clients) as pool:
    started = time.perf_counter()
    print(sum(pool.map(repeat, [started + seconds] * clients)) / (time.perf_counter() - started))
DBOS.destroy()
