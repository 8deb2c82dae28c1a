"""How often search_precedents finds the record that a query is after, on the model-labelled set in relevance.toml.

A record's rank is its place in its own list: tasks, artifacts or incidents.
"""

import tomllib
from pathlib import Path
from typing import Any

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.client.scratch import ScratchDaemon

SET = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def record(person: Client, name: str, kind: str, title: str, text: str, second: str) -> None:
    task_id = f"shop/{name}"
    if kind == "note":
        person.call("record_artifact", project="shop", task_id=task_id, kind="note", title=title, body=text)
        return
    person.call("draft_task", project="shop", task_id=task_id, title=title or "-", task_text="" if not title else text)
    if kind == "incident":
        person.call("record_incident", task_id=task_id, description=text, lesson=second)
        return
    person.call("delegate", task_id=task_id, executor="inline")
    person.call("submit_report", task_id=task_id, report=second if kind == "report" else "Done.")
    if kind == "reason":
        person.call("request_rework", task_id=task_id, reason=second)


def reciprocal_rank(found: dict[str, list[dict[str, Any]]], name: str) -> float:
    places = (place for hits in found.values() for place, hit in enumerate(hits, 1) if hit["task_id"] == f"shop/{name}")
    return 1 / next(places, float("inf"))


def main() -> None:
    with ScratchDaemon() as daemon, daemon.person() as person:
        person.call("register_project", name="shop", root_path=str(daemon.folder / "no-repository"))
        for fields in SET["records"]:
            record(person, *fields)
        groups = {
            group: [reciprocal_rank(person.call("search_precedents", query=q, limit=10), name) for q, name in queries]
            for group, queries in SET["queries"].items()
        }
    print(f"{len(SET['records'])} records{'queries':>29}  hit@5  MRR@10")
    groups["All"] = [rank for ranks in groups.values() for rank in ranks]
    for group, ranks in groups.items():
        hits = sum(rank >= 1 / 5 for rank in ranks)
        print(f"{group:32}{len(ranks):7}  {hits / len(ranks):5.2f}  {sum(ranks) / len(ranks):6.2f}")


if __name__ == "__main__":
    main()
