"""Which pieces answer a query best: BM25, over a bounded number of candidates.

While the query's terms occur in few pieces, every piece with any of them is scored. Past that, the rare terms pick the
candidates and the common ones only add to their scores. With no rare term, the newest candidates are scored, and so
are those that hold all the terms.
"""

import sqlite3
from collections.abc import Sequence
from datetime import date
from itertools import accumulate
from typing import NamedTuple

import msgspec

from verdictd.daemon.journal.rows import Projects, last_seq, matching
from verdictd.daemon.search.pieces import Corpus

_CANDIDATES_MAX = 1000
_OCCURRENCES_MAX = 60_000
"""To weigh a term, FTS5 counts every piece that holds it. Terms past this total say little, and are not weighed."""
_TERMS_WEIGHED_MAX = 16
_PIECES_PER_HIT = 40
_TITLE_WEIGHT = 4
_OWN_PROJECT_BOOST = 2


class Scope(NamedTuple):
    project: Projects = None
    status: str | None = None
    since: date | None = None
    until: date | None = None
    own_project: str | None = None


class Match(NamedTuple):
    seq: int
    owner: str
    field: str
    score: float
    project: str | None


def matches(db: sqlite3.Connection, corpus: Corpus, terms: Sequence[str], scope: Scope, wanted: int) -> list[Match]:
    """Find matches, best first, and of at least `wanted` owners if there are that many."""
    newest = last_seq(db)
    counts = {term: count for term in terms if (count := _frequency(db, corpus, term, newest))}
    ranking = _Ranking(db, corpus, counts, scope, wanted)
    found = ranking.run()
    own_found = sum(match.project == scope.own_project for match in found)
    if ranking.was_cut and scope.own_project and not isinstance(scope.project, str) and own_found < wanted:
        # The newest candidates were nearly all from other projects.
        found += _Ranking(db, corpus, counts, scope._replace(project=scope.own_project), wanted).run()
    best = {match.seq: match for match in sorted(found, key=lambda match: match.score)}
    return sorted(best.values(), key=lambda match: (match.score, match.seq), reverse=True)


def _frequency(db: sqlite3.Connection, corpus: Corpus, term: str, newest: int) -> int:
    """Count the pieces that hold the term. For a common one, estimate from how far back its latest ones reach."""
    latest = f"SELECT rowid FROM {corpus}_terms(?) ORDER BY rowid DESC LIMIT {_CANDIDATES_MAX}"
    [(count, oldest)] = db.execute(f"SELECT count(*), min(rowid) FROM ({latest})", [_any([term])])
    return int(count if count < _CANDIDATES_MAX else count * newest / (newest - oldest + 1))


def _any(terms: Sequence[str]) -> str:
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"


def _all(terms: Sequence[str]) -> str:
    return " AND ".join(f'"{term}"' for term in terms)


class _Ranking:
    def __init__(
        self, db: sqlite3.Connection, corpus: Corpus, counts: dict[str, int], scope: Scope, wanted: int
    ) -> None:
        self._db, self._table, self._counts, self._scope, self._wanted = db, f"{corpus}_terms", counts, scope, wanted
        self._found: list[Match] = []
        self.was_cut = False

    def run(self) -> list[Match]:
        rest = sorted(self._counts, key=self._counts.__getitem__)[:_TERMS_WEIGHED_MAX]
        weighed = self._within(rest, _OCCURRENCES_MAX)
        while rest and len({match.owner for match in self._found}) < self._wanted:
            leading = self._within(rest, _CANDIDATES_MAX) or rest[:1]
            rest = rest[len(leading) :]
            others = [term for term in rest if term in weighed]
            if leading[0] not in weighed:
                if not (rest and self._fetch(_all([*leading, *rest]), score="2e-9")):
                    self._fetch(_any(leading), score="1e-9")
            elif not (others and self._fetch(f"{_any(leading)} AND {_any(others)}")):
                self._fetch(_any(leading))
            elif len(others) > 1:
                self._fetch(_all([*leading, *others]))
        return self._found

    def _within(self, terms: list[str], total_max: int) -> list[str]:
        return terms[: sum(total <= total_max for total in accumulate(self._counts[term] for term in terms))]

    def _fetch(self, expression: str, score: str | None = None) -> bool:
        """Score the newest pieces in scope that match. True if there were more than that."""
        table, scope = self._table, self._scope
        within, parameters = matching({"project": scope.project})
        conditions = {
            "day >= :since": scope.since,
            "day <= :until": scope.until,
            "(SELECT status FROM tasks WHERE id = task_id) = :status": scope.status,
        }
        given = [within, *(condition for condition, value in conditions.items() if value)]
        parameters |= {"since": str(scope.since), "until": str(scope.until), "status": scope.status}
        score = score or f"-bm25({table}, {_TITLE_WEIGHT})"
        # One row comes back, since each row of a result takes the interpreter's lock from the event loop.
        [(count, best)] = self._db.execute(
            f"""WITH candidates AS MATERIALIZED (
                    SELECT seq, owner, field, {score} * iif(project = :own, {_OWN_PROJECT_BOOST}, 1) AS score, project
                    FROM {table} CROSS JOIN pieces ON seq = {table}.rowid
                    WHERE {" AND ".join([f"{table} MATCH :terms", *given])}
                    ORDER BY {table}.rowid DESC LIMIT {_CANDIDATES_MAX})
                SELECT (SELECT count(*) FROM candidates),
                    json_group_array(json_array(seq, owner, field, score, project))
                FROM (SELECT * FROM candidates ORDER BY score DESC, seq DESC LIMIT :limit)""",
            parameters | {"own": scope.own_project, "terms": expression, "limit": self._wanted * _PIECES_PER_HIT},
        )
        self._found += msgspec.json.decode(best, type=list[Match])
        is_cut: bool = count == _CANDIDATES_MAX
        self.was_cut |= is_cut
        return is_cut
