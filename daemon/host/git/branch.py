"""The one branch that the daemon writes in the user's repository. These calls block."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from verdictd.actors.ports import CannotDispatch
from verdictd.daemon.host.git.command import Git, GitError, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.daemon.host.home import Home
from verdictd.protocol.projects.alerts import unconfirmed
from verdictd.protocol.projects.registry import Project
from verdictd.protocol.review.results import Pin

TASK_TRAILER = "Verdictd-Task"
_CONFLICTS_NAMED_MAX = 20
_MERGE = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
_DURABLE = ("-c", "core.fsync=loose-object,reference")


class Conflict(Exception):
    pass


@dataclass(frozen=True)
class Branch:
    name: str
    repository: WorkTree
    store: GitStore

    @classmethod
    def of(cls, home: Home, project: Project, name: str) -> Self:
        if not project.is_confirmed:
            raise CannotDispatch(unconfirmed(project))
        if (repository := WorkTree.at(Path(project.root_path))) is None:
            raise CannotDispatch(f"{project.root_path} is not a git repository, so there is no branch to work from.")
        return cls(name, repository, GitStore(home, project.name))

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
        with self.store.taking_from(self.repository) as intake:
            return intake.pin_unchanged(commit, task_id)

    def merged(self, work: Pin, tip: str, task_id: str) -> Pin:
        """The reviewed change on top of `tip`, and nothing else of the history that it was made on."""
        with self.store.taking_from(self.repository) as intake:
            # With the base as its parent, the base is what the merge starts from.
            theirs = intake.git.text("commit-tree", "-p", work.base, "-m", "The branch", intake.tree_of(tip))
            try:
                [tree] = intake.git.fields(*_MERGE, theirs, work.commit)
            except GitError as error:
                if paths := os.fsdecode(error.output).split("\0")[1:-1]:
                    raise Conflict(printable(", ".join(paths[:_CONFLICTS_NAMED_MAX]))) from None
                raise
            return intake.pin(tree, tip, task_id)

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
