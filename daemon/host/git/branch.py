"""The one branch that the daemon writes in the user's repository. These calls block."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from verdictd.daemon.host.git.command import Git, printable
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.protocol.projects.alerts import unconfirmed
from verdictd.protocol.projects.registry import Project
from verdictd.protocol.runs import CannotDispatch

TASK_TRAILER = "Verdictd-Task"
_DURABLE = ("-c", "core.fsync=loose-object,reference")


@dataclass(frozen=True)
class Branch:
    name: str
    repository: WorkTree

    @classmethod
    def of(cls, project: Project, name: str) -> Self:
        if not project.is_confirmed:
            raise CannotDispatch(unconfirmed(project))
        if (repository := WorkTree.at(Path(project.root_path))) is None:
            raise CannotDispatch(f"{project.root_path} is not a git repository, so there is no branch to work from.")
        return cls(name, repository)

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    def tip(self) -> str | None:
        return self.repository.git.attempt("rev-parse", "--verify", "--quiet", f"{self.ref}^{{commit}}")

    def checked_out_in(self) -> str | None:
        """Name the work tree that is on the branch, or that is rebasing or bisecting it."""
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
        """Find a task's commit on the branch, as after a crash between the landing and its record."""
        trailer = f"--format=%H %(trailers:key={TASK_TRAILER},valueonly,separator=%x20)"
        listed = self.repository.git.text(
            "log", "--no-show-signature", "--ignore-missing", trailer, tip, f"^{base}", "--"
        )
        return next((line.split()[0] for line in listed.split("\n") if line.partition(" ")[2] == task_id), None)

    def advance(self, tip: str | None, store: GitStore, commit: str, parent: str) -> bool:
        """Copy a commit from the store and move the branch to it, unless the branch has left `tip` meanwhile."""
        theirs = Git(
            self.repository.top,
            {"GIT_COMMITTER_NAME": "verdictd", "GIT_COMMITTER_EMAIL": "verdictd@localhost"},
            _DURABLE,
        )
        known = [f"^{parent}"] if theirs.attempt("cat-file", "-e", parent) is not None else []
        wanted = "\n".join([commit, *known, ""]).encode()
        theirs.bytes(
            "unpack-objects", "-q", stdin=store.git.bytes("pack-objects", "-q", "--revs", "--stdout", stdin=wanted)
        )
        if is_clear := self.tip() == tip and not self.checked_out_in():
            theirs.text("update-ref", "--no-deref", "-m", "verdictd: land", self.ref, commit, tip or "")
        return is_clear
