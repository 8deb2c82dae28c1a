"""From the pieces that match to the tasks, artifacts and incidents that a caller sees."""

import sqlite3
from collections.abc import Iterator, Sequence, Set
from typing import Any

from verdictd.daemon.journal.projections import artifacts, tasks
from verdictd.daemon.journal.rows import record_at
from verdictd.daemon.search.pieces import Corpus, piece_of
from verdictd.daemon.search.ranking import Match, Scope, matches
from verdictd.daemon.search.words import SNIPPET_CHARS, snippet
from verdictd.protocol.events import IncidentRecorded

Hit = dict[str, Any]
_SECOND_FIELD_WEIGHT = 0.5
_OLD_VERSION_WEIGHT = 0.7


def find(db: sqlite3.Connection, terms: Sequence[str], scope: Scope, limit: int, *, full: bool) -> dict[str, list[Hit]]:
    def by_owner(corpus: Corpus) -> list[list[Match]]:
        owners: dict[str, list[Match]] = {}
        for match in matches(db, corpus, terms, scope, limit):
            owners.setdefault(match.owner, []).append(match)
        return list(owners.values())

    best_tasks = sorted(by_owner("tasks"), key=_task_score, reverse=True)[:limit]
    return {
        "tasks": [_task(db, own, set(terms)) for own in best_tasks],
        "artifacts": list(_artifacts(db, by_owner("artifacts"), set(terms), limit)),
        "incidents": [_incident(db, own[0].seq, full) for own in by_owner("incidents")[:limit]],
    }


def _task_score(own: list[Match]) -> float:
    """A match in a second kind of text adds something. Another round's report, with the same words, does not."""
    second = next((match.score for match in own if match.field != own[0].field), 0)
    return own[0].score + _SECOND_FIELD_WEIGHT * second


def _task(db: sqlite3.Connection, own: list[Match], terms: Set[str]) -> Hit:
    task = tasks.load(db, own[0].owner)
    assert task
    latest = "SELECT field, max(seq) FROM pieces WHERE task_id = ? AND field IN ('task', 'report') GROUP BY field"
    shown = dict(db.execute(latest, [task.id])) | {match.field: match.seq for match in reversed(own)}
    return {
        "task_id": task.id,
        "project": task.project,
        "title": task.title,
        "status": task.status,
        "outcome": task.closing.outcome,
        "evidence": task.closing.evidence and _shortened(task.closing.evidence),
        "accept_state": task.review.accept_state,
        "updated_at": task.updated_at,
        **({"imported": True} if task.closing.is_imported else {}),
        "report_snippet": None,
        **{f"{field}_snippet": _snippet(db, seq, terms) for field, seq in shown.items()},
    }


def _artifacts(db: sqlite3.Connection, documents: list[list[Match]], terms: Set[str], limit: int) -> Iterator[Hit]:
    scored = []
    for versions in documents[: 3 * limit]:
        match = max(versions, key=lambda each: each.seq)
        [found] = artifacts.newest_first(db, {"seq": match.seq}, 1)
        [latest] = artifacts.newest_first(db, {"project": found["project"], "title": found["title"]}, 1)
        if is_old := found["id"] != latest["id"]:
            found["version_label"] = f"old version of {found['at'][:10]}; the latest is id {latest['id']}"
        scored.append((versions[0].score * (_OLD_VERSION_WEIGHT if is_old else 1), match.seq, found))
    for _, seq, found in sorted(scored, reverse=True)[:limit]:
        yield found | {"body_snippet": _snippet(db, seq, terms)}


def _incident(db: sqlite3.Connection, seq: int, full: bool) -> Hit:
    record = record_at(db, seq)
    assert isinstance(record.event, IncidentRecorded)
    texts = {"description": record.event.description, "lesson": record.event.lesson}
    [(number,)] = db.execute("SELECT id FROM incidents WHERE seq = ?", [seq])
    hit = {"id": number, "task_id": record.task_id, "project": record.project, "at": record.at}
    if full:
        return hit | texts
    lengths = {f"{name}_length": len(text) for name, text in texts.items()}
    return hit | {name: _shortened(text) for name, text in texts.items()} | lengths


def _snippet(db: sqlite3.Connection, seq: int, terms: Set[str]) -> str:
    piece = piece_of(db, record_at(db, seq))
    assert piece
    return snippet(piece.body, terms)


def _shortened(text: str) -> str:
    return text if len(text) <= SNIPPET_CHARS else f"{text[:SNIPPET_CHARS]}…"
