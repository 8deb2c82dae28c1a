"""Making the commit that puts accepted work on a branch."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from verdictd.daemon.host.git.command import Git, GitError, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.protocol.autopilot.landing import obstacle_in
from verdictd.protocol.jobs import Job, LandingJob
from verdictd.protocol.review.results import Gate, PinnedCommit
from verdictd.protocol.runs import LandingResult

_CONFLICTS_NAMED_MAX = 20


async def commit_onto(order: LandingJob, store: GitStore, check: Callable[[Job], Awaitable[Gate]]) -> LandingResult:
    work = order.job.pin
    if order.onto != work.base:
        try:
            work = await store.write(partial(_merge, store, work, order.onto))
        except GitError as error:
            if not (paths := os.fsdecode(error.output).split("\0")[1:-1]):
                raise
            named = printable(", ".join(paths[:_CONFLICTS_NAMED_MAX]))
            return LandingResult(obstacle="clash", detail=f"It conflicts with `{order.branch}` in: {named}")
        gate = Gate() if work.is_empty else await check(replace(order.job, pin=work))
        if obstacle := obstacle_in(gate, order.branch, order.answered_flags):
            return obstacle
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    git = Git(store.path, store.git.env | dates)
    commit = partial(git.text, "commit-tree", "-p", work.base, work.tree, stdin=order.message)
    return LandingResult(commit=work.base if work.is_empty else await store.write(commit))


def _merge(store: GitStore, work: PinnedCommit, onto: str) -> PinnedCommit:
    """Put the reviewed change on `onto`, with nothing else of the history that it was made on."""
    with tempfile.TemporaryDirectory(dir=store.path, prefix="intake-") as scratch:
        git = Git(Path(scratch), store.git.env | {"GIT_WORK_TREE": scratch, "GIT_INDEX_FILE": f"{scratch}/.git-index"})
        # git reads how to merge a file, such as `merge=union`, only from a work tree.
        git.text("read-tree", tip_tree := git.text("rev-parse", f"{onto}^{{tree}}"))
        attributes = [path for path in git.fields("ls-files", "-z") if Path(path).name == ".gitattributes"]
        git.fields("checkout-index", "-z", "--stdin", stdin=attributes)
        # With the base as its parent, the base is what the merge starts from.
        theirs = git.text("commit-tree", "-p", work.base, "-m", "The branch", tip_tree)
        [tree] = git.fields("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", theirs, work.commit)
        commit = git.text("commit-tree", "-p", onto, "-m", "The work under review", tree)
    return PinnedCommit(commit=commit, tree=tree, base=onto, subfolder=work.subfolder, is_empty=tree == tip_tree)
