"""The one branch that the daemon writes in the user's repository. These calls block."""

import os
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime

from verdictd.daemon.review.repository.git import Git, GitError, printable
from verdictd.daemon.review.repository.pinning import task_ref
from verdictd.daemon.review.repository.store import Store
from verdictd.daemon.review.repository.worktree import WorkTree
from verdictd.protocol.review import Pin

TASK_TRAILER = "Verdictd-Task"
_CONFLICTS_NAMED_MAX = 20
_DURABLE = ("-c", "core.fsync=loose-object,reference")


class Conflict(Exception):
    pass


@dataclass(frozen=True)
class Branch:
    name: str
    repository: WorkTree
    store: Store

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    def tip(self) -> str | None:
        return self.repository.git.attempt("rev-parse", "--verify", "--quiet", f"{self.ref}^{{commit}}")

    def checked_out_in(self) -> str | None:
        """The work tree that is on it, or that is rebasing or bisecting it."""
        for entry in self.repository.git.text("worktree", "list", "--porcelain").split("\n\n"):
            if f"branch {self.ref}" in (lines := entry.split("\n")):
                return printable(lines[0].removeprefix("worktree "))
        common = self.repository.common_dir
        for git_dir in (common, *common.glob("worktrees/*")):
            for note in (
                git_dir / name for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
            ):
                if note.is_file() and os.fsdecode(note.read_bytes()).strip() in (self.ref, self.name):
                    return printable(str(git_dir))
        return None

    def commit_of(self, task_id: str, tip: str, base: str) -> str | None:
        """Where a task's work is on it already, as after a crash between the landing and its record."""
        trailer = f"--format=%H %(trailers:key={TASK_TRAILER},valueonly,separator=%x20)"
        listed = self.repository.git.text(
            "log", "--no-show-signature", "--ignore-missing", trailer, tip, f"^{base}", "--"
        )
        return next((line.split()[0] for line in listed.split("\n") if line.partition(" ")[2] == task_id), None)

    def start_at(self, commit: str, task_id: str) -> Pin:
        """Bring a commit into the store, as work that has no change yet. Empty stands for before the first commit."""
        with self.store.taking_from(self.repository) as intake:
            base = commit or intake.empty_commit()
            tree = intake.tree_of(base)
            kept = intake.keep(tree, base, task_ref(task_id))
        return Pin(
            commit=kept,
            tree=tree,
            base=base,
            workdir=str(self.repository.top),
            subfolder=self.repository.subfolder,
            is_empty=True,
        )

    def merged(self, work: Pin, tip: str, task_id: str) -> Pin:
        """The reviewed change on top of `tip`, and nothing else of the history that it was made on."""
        with self.store.taking_from(self.repository) as intake:
            git, tip_tree = intake.git, intake.tree_of(tip)
            # With the base as its parent, the base is what the merge starts from.
            theirs = git.text("commit-tree", "-p", work.base, "-m", "The branch", tip_tree)
            with tempfile.TemporaryFile() as output:
                try:
                    git.bytes(
                        "merge-tree",
                        "--write-tree",
                        "--name-only",
                        "--no-messages",
                        "-z",
                        theirs,
                        work.commit,
                        into=output,
                    )
                except GitError:
                    output.seek(0)
                    if paths := os.fsdecode(output.read()).split("\0")[1:-1]:
                        raise Conflict(printable(", ".join(paths[:_CONFLICTS_NAMED_MAX]))) from None
                    raise
                output.seek(0)
                tree = output.read().rstrip(b"\0").decode()
            commit = intake.keep(tree, tip, task_ref(task_id))
        return Pin(
            commit=commit,
            tree=tree,
            base=tip,
            workdir=work.workdir,
            subfolder=work.subfolder,
            is_empty=tree == tip_tree,
        )

    def advance(self, tip: str | None, work: Pin, message: str) -> str | None:
        """Commit the work on its base and move the branch there. None if the branch has left `tip` meanwhile."""
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
        ours = Git(self.store.path, self.store.git.env | dates)
        theirs = Git(
            self.repository.top,
            {"GIT_COMMITTER_NAME": "verdictd", "GIT_COMMITTER_EMAIL": "verdictd@localhost"},
            _DURABLE,
        )
        with self.store.taking_from(self.repository):
            commit = work.base if work.is_empty else ours.text("commit-tree", "-p", work.base, work.tree, stdin=message)
            known = [f"^{work.base}"] if theirs.attempt("cat-file", "-e", work.base) is not None else []
            pack = ours.bytes(
                "pack-objects", "--quiet", "--revs", "--stdout", stdin="\n".join([commit, *known, ""]).encode()
            )
        theirs.bytes("unpack-objects", "-q", stdin=pack)
        if self.tip() != tip or self.checked_out_in():
            return None
        theirs.text("update-ref", "--no-deref", "-m", "verdictd: land", self.ref, commit, tip or "")
        return commit
