"""The user's work tree. Everything here only reads."""

import os
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host.ecosystems.base import Committed
from verdictd.daemon.host.files import is_direct
from verdictd.daemon.host.git.command import Git
from verdictd.protocol.refusals import Refused

_MAINLINES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
_CONTENT_SETTINGS = r"^core\.(filemode|autocrlf|eol|ignorecase|symlinks|precomposeunicode)$"


@dataclass(frozen=True)
class WorkTree:
    top: Path
    git_dir: Path
    common_dir: Path
    object_format: str
    subfolder: str = ""
    """Where the project lies within the tree."""

    @classmethod
    def at(cls, path: Path) -> WorkTree | None:
        if not might_be_in_repository(path):
            return None
        facts = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix")
        top, git_dir, common_dir, object_format, prefix = (
            Git(path).text("rev-parse", "--path-format=absolute", *facts).split("\n")
        )
        return cls(Path(top), Path(git_dir), Path(common_dir), object_format, prefix.rstrip("/"))

    @property
    def git(self) -> Git:
        return Git(self.top)

    @property
    def lfs_objects(self) -> Path:
        return self.common_dir / "lfs/objects"

    @property
    def is_partial_clone(self) -> bool:
        return any(self.common_dir.glob("objects/pack/*.promisor"))

    @property
    def is_rebasing(self) -> bool:
        return any((self.git_dir / name).is_dir() for name in ("rebase-merge", "rebase-apply"))

    def submodule(self, path: str) -> WorkTree | None:
        """Give a submodule's work tree, or None unless it is checked out."""
        folder = self.top / path
        return WorkTree.at(folder) if is_direct(folder) and (folder / ".git").exists() else None

    def head(self) -> str:
        """Give HEAD's commit, or an empty text in a repository that has none yet."""
        return self.git.attempt("rev-parse", "--verify", "--quiet", "HEAD^{commit}") or ""

    def commit(self, revision: str) -> str:
        if found := self.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"):
            return found
        raise Refused("invalid_argument", f"{revision!r} is not a commit in {self.top}. Pass a hash, branch or tag.")

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", earlier, later) is not None

    def untracked(self) -> list[str]:
        """List files that are neither tracked nor ignored. A nested repository is one name that ends in a slash."""
        return self.git.fields("ls-files", "-z", "--others", "--exclude-standard")

    def content_settings(self) -> tuple[str, ...]:
        """Give options that make another repository read these files as this one does. None names a program."""
        lines = (self.git.attempt("config", "--get-regexp", _CONTENT_SETTINGS) or "").splitlines()
        return tuple(part for line in lines for part in ("-c", line.replace(" ", "=", 1)))

    def newest_upstream_commit(self, base: str, head: str) -> str:
        """Find the newest commit after `base` that a pull or a rebase brought into `head`, or else give `base`."""
        if head == base:
            return base
        branch = self.git.attempt("symbolic-ref", "--quiet", "HEAD")
        tracked = self.git.attempt("rev-parse", "--symbolic-full-name", "@{upstream}")
        for ref in filter(None, dict.fromkeys((tracked, *_MAINLINES))):
            tip = self._last_arrival(ref) if ref != branch else None
            shared = tip and self.git.attempt("merge-base", tip, head)
            if shared and shared != base and self.is_ancestor(base, shared):
                base = shared
        return base

    def _last_arrival(self, ref: str) -> str | None:
        """Find where a ref stood before any pushes from here, since what the author pushed is not upstream's."""
        target = self.git.attempt("rev-parse", "--verify", "--quiet", "--symbolic-full-name", ref)
        if not target:
            return None
        entries = self.git.text(
            "log", "--walk-reflogs", "--no-show-signature", "-n100", "--format=%H %gs", target, "--"
        )
        arrivals = [entry.split()[0] for entry in entries.splitlines() if not entry.endswith("update by push")]
        return arrivals[0] if arrivals else None if entries else target


def committed_in(folder: Path) -> Committed:
    paths = set(Git(folder).fields("ls-tree", "-r", "-z", "--name-only", "HEAD"))
    return Committed(paths, lambda path: Git(folder).bytes("cat-file", "blob", f"HEAD:./{path}"))


def might_be_in_repository(path: str | Path) -> bool:
    """Answers without starting git, which a project that has no repository would pay for at every call."""
    return os.path.isdir(path) and any((folder / ".git").exists() for folder in (Path(path), *Path(path).parents))
