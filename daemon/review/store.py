"""The daemon's own git store for a project. Pinned work lives here, out of reach of later edits and `git gc`."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from verdictd.daemon.home import Home
from verdictd.daemon.review.git import NO_USER_CONFIG, Git, printable
from verdictd.daemon.review.worktree import WorkTree

_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.keystore", "*.jks", "*.tfvars", "id_rsa", "id_ecdsa", "id_ed25519"),
    *("credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml", "service-account*.json"),
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template")
# Nothing of the author goes into our commit, and the same work always gives the same one.
_COMMITTER = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "verdictd"), ("EMAIL", "verdictd@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
_DURABLE = ("-c", "core.fsync=pack,pack-metadata,reference")
_LATEST = "refs/latest"
_turns: dict[Path, threading.Lock] = {}


class Store:
    def __init__(self, home: Home, project: str) -> None:
        self.home = home
        self.path = home.stores / f"{project}.git"
        self.git = Git(self.path, NO_USER_CONFIG | _COMMITTER | {"GIT_DIR": str(self.path)}, _DURABLE)

    @contextmanager
    def taking_from(self, work: WorkTree) -> Iterator["Intake"]:
        with _turns.setdefault(self.path, threading.Lock()):
            if not (self.path / "HEAD").exists():
                self.path.mkdir(parents=True, exist_ok=True)
                self.git.text("init", "--quiet", "--bare", "--template=", f"--object-format={work.object_format}")
            with tempfile.TemporaryDirectory(dir=self.path, prefix="intake-") as scratch:
                yield Intake(self, work, Path(scratch))

    def diff(self, base: str, commit: str) -> str:
        options = ("--no-ext-diff", "--no-textconv", "--find-renames", "--patch")
        return self.git.bytes("-c", "core.quotePath=false", "diff-tree", *options, base, commit).decode(
            errors="replace"
        )

    def changed_files(self, base: str, commit: str) -> dict[str, str]:
        """Each changed path with git's letter for it: A, M, D or T."""
        fields = self.git.fields("diff-tree", "-r", "-z", "--name-status", base, commit)
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def check_out(self, commit: str, base: str, folder: Path) -> None:
        """Make a real repository at `commit`, with the base's history and tags, that borrows this store's objects."""
        folder.mkdir(parents=True)
        git = Git(folder, NO_USER_CONFIG)
        git.text("init", "--quiet", "--template=", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}")
        dot_git = folder / ".git"
        (dot_git / "objects/info/alternates").write_bytes(os.fsencode(self.path / "objects") + b"\n")
        if (self.path / "shallow").exists():
            shutil.copyfile(self.path / "shallow", dot_git / "shallow")
        tags = self.git.bytes("for-each-ref", f"--merged={base}", "--format=%(objectname) %(refname)", "refs/tags")
        (dot_git / "packed-refs").write_bytes(tags)
        git.text("checkout", "--quiet", "-B", "review", commit)


class Intake:
    """The store with a work tree's objects in reach, and an index and scratch objects of its own.

    git runs as the store here, so the repository's config, hooks and filters are never read.
    """

    def __init__(self, store: Store, work: WorkTree, scratch: Path) -> None:
        self._store, self._work, self._index = store, work, scratch / "index"
        borrowed = (store.path / "objects", work.common_dir / "objects")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(b"".join(os.fsencode(path) + b"\n" for path in borrowed))
        env = {"GIT_WORK_TREE": str(work.top), "GIT_INDEX_FILE": str(self._index)}
        env["GIT_OBJECT_DIRECTORY"] = str(scratch / "objects")
        self.git = Git(work.top, store.git.env | env, (*_DURABLE, *work.content_settings()))
        if (shallow := work.common_dir / "shallow").exists():
            known = (store.path / "shallow").read_text().split() if (store.path / "shallow").exists() else []
            (store.path / "shallow").write_text(
                "".join(f"{cut}\n" for cut in sorted({*known, *shallow.read_text().split()}))
            )

    def snapshot(self) -> tuple[str, list[str]]:
        """The work tree as a git tree, and the untracked paths that were left out of it."""
        # A copy of the user's index knows which files are unchanged, so only the others are read.
        for index in (self._work.git_dir / "index", *self._work.git_dir.glob("sharedindex.*")):
            if index.exists():
                shutil.copy2(index, self._index.with_name(index.name))
        fields = self.git.fields("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
        changes = dict(zip(fields[1::2], fields[::2], strict=True))
        untracked = self._work.untracked()
        if (home := self._store.home.root).is_relative_to(self._work.top):
            untracked = [path for path in untracked if not (self._work.top / path).is_relative_to(home)]
        withheld = {path for path in untracked if path.endswith("/") or _looks_secret(path)}
        gone = [path for path, change in changes.items() if change == "D"]
        present = [path for path, change in changes.items() if change != "D"]
        self._update_index(gone, "--force-remove", "--stdin")
        self._update_index(
            present + [path for path in untracked if path not in withheld], "--add", "--remove", "--replace", "--stdin"
        )
        return self.git.text("write-tree"), sorted(map(printable, withheld))

    def only_under(self, paths: Sequence[str], base: str, tree: str) -> str:
        """The base, plus what `tree` changes under `paths`."""
        fields = self.git.fields("diff-tree", "-r", "-z", base, tree, "--", *paths)
        entries = [(raw.split(), path) for raw, path in zip(fields[::2], fields[1::2], strict=True)]
        self._index.unlink(missing_ok=True)
        self.git.text("read-tree", base)
        self._update_index([f"{raw[1]} {raw[3]}\t{path}" for raw, path in entries], "--index-info")
        return self.git.text("write-tree")

    def has_path(self, path: str, *trees: str) -> bool:
        return path == "." or any(self.git.text("ls-tree", tree, "--", path) for tree in trees)

    def tree_of(self, commit: str) -> str:
        return self.git.text("rev-parse", f"{commit}^{{tree}}")

    def empty_commit(self) -> str:
        return self.git.text("commit-tree", "-m", "Before the first commit", self.git.text("mktree"))

    def keep(self, tree: str, base: str, ref: str) -> str:
        """Commit `tree` on `base`, and copy into the store whatever it lacks of that commit's history and tags."""
        commit = self.git.text("commit-tree", "-p", base, "-m", "The work under review", tree)
        listing = ("for-each-ref", "--format=%(refname) %(objectname)")
        kept = dict(line.split() for line in self._store.git.text(*listing, "refs/tags", _LATEST).splitlines())
        tagged = self._work.git.attempt(*listing, f"--merged={base}", "refs/tags") or ""
        tags = {name: target for name, target in map(str.split, tagged.splitlines()) if kept.get(name) != target}
        wanted = [commit, *tags.values(), *([f"^{kept[_LATEST]}"] if _LATEST in kept else [])]
        pack = str(self._store.path / "objects/pack/pack")
        self.git.text(
            "pack-objects",
            "--quiet",
            "--revs",
            "--non-empty",
            "--missing=allow-any",
            pack,
            stdin="\n".join(wanted) + "\n",
        )
        updates = tags | {f"{ref}/{commit}": commit, _LATEST: commit}
        # The caller has the store's turn, so a lock file here was left by a daemon that was killed.
        for name in updates:
            (self._store.path / f"{name}.lock").unlink(missing_ok=True)
        self._store.git.text(
            "update-ref", "--stdin", stdin="".join(f"update {name} {to}\n" for name, to in updates.items())
        )
        return commit

    def _update_index(self, entries: Sequence[str], *options: str) -> None:
        if entries:
            self.git.text("update-index", "-z", *options, stdin="".join(f"{entry}\0" for entry in entries))


def _looks_secret(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return not name.endswith(_TEMPLATE_SUFFIXES) and any(fnmatch(name, pattern) for pattern in _SECRET_NAMES)
