"""What an executor is told."""

from verdictd.daemon.engine.briefs import brief_template
from verdictd.daemon.main.wiring import App
from verdictd.daemon.search.hits import find
from verdictd.daemon.search.ranking import Scope
from verdictd.daemon.search.words import terms
from verdictd.protocol.events import ExecutorRan
from verdictd.protocol.review.results import Job
from verdictd.protocol.runs import CANNOT_BE_DONE, DISPUTE

_HITS_MAX = 3
_QUERY_CHARS_MAX = 400


async def write_brief(app: App, job: Job, earlier_commit: str | None) -> str:
    words = list(dict.fromkeys(terms(f"{job.title} {job.task_text[:_QUERY_CHARS_MAX]}").split()))
    # Only this project's, since the brief goes to a model that the person chose for this project.
    scope = Scope(job.project, None, None, None, job.project)
    found = await app.index.search(lambda db: find(db, words, scope, 3 * _HITS_MAX, full=False))
    precedents = [
        hit | {"snippets": "\n".join(text for name, text in hit.items() if name.endswith("_snippet") and text)}
        for hit in found["tasks"]
        if hit["task_id"] != job.task_id and hit["outcome"]
    ]
    last_run = app.journal.latest(job.task_id, ExecutorRan)
    return brief_template("verdictd.daemon.engine.executor").render(
        job=job,
        checks=list(dict.fromkeys((*job.policy.review.checks, *job.checks))),
        last_problem=last_run and last_run.problem,
        earlier_commit=earlier_commit,
        precedents=precedents[:_HITS_MAX],
        lessons=found["incidents"][:_HITS_MAX],
        cannot_be_done=CANNOT_BE_DONE,
        dispute=DISPUTE,
    )
