"""Taking work out of the user's repository and into the store."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from verdictd.daemon.host.disk import room_in
from verdictd.daemon.host.git import lfs, submodules
from verdictd.daemon.host.git.command import DURABLE, Git, GitError, printable
from verdictd.daemon.host.git.snapshot import take_snapshot
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.protocol.identity import digest
from verdictd.protocol.refusals import Refused, Step
from verdictd.protocol.review.results import Pin

_LATEST = "refs/latest"
_WITHHELD_NAMED_MAX = 50
_UNCOMMITTED = "is a submodule with uncommitted changes. Commit them inside it"


def task_ref(task_id: str) -> str:
    return f"refs/work/{digest(task_id)}"


class Intake:
    """The store with a work tree's objects in reach, and an index and scratch objects of its own.

    git runs as the store here, so the repository's config, hooks and filters are never read.
    """

    def __init__(self, store: GitStore, work: WorkTree, scratch: Path) -> None:
        self._store, self._work, self._scratch = store, work, scratch
        self.left_out: list[str] = []
        """What the reviewer gets by name only."""
        self._obstacles: dict[str, str] = {}
        """Paths that the snapshot must not be pinned for, each with the reason."""
        self._trees: dict[str, str] = {}
        (scratch / "objects/info").mkdir(parents=True)
        self._borrow(store.path / "objects")
        for git_dir in {work.git_dir, work.common_dir}:
            self._borrow(*submodules.object_folders(git_dir))
        self.git = self._git_in(work)

    def snapshot(self) -> str:
        """Give the work tree as a git tree. What it leaves out is added to `left_out`."""
        untracked = self._work.untracked()
        if (home := self._store.home.root).is_relative_to(self._work.top):
            untracked = [path for path in untracked if not (self._work.top / path).is_relative_to(home)]
        snapshot = take_snapshot(self.git, self._work, untracked)
        self.left_out += snapshot.withheld
        self._obstacles = snapshot.obstacles
        self._obstacles |= {path: _UNCOMMITTED for path in snapshot.submodules if self._is_edited(self._work, path)}
        return snapshot.tree

    def require_clear(self, paths: list[str]) -> None:
        if blocked := [path for path in self._obstacles if any(map(Path(path).is_relative_to, paths))]:
            others = f" {len(blocked) - 1} more cannot be pinned either." if blocked[1:] else ""
            raise Refused(
                "invalid_argument",
                f"{printable(blocked[0])} {self._obstacles[blocked[0]]}.{others}",
                Step("leave it out", passing=("commit", "paths")),
            )

    def only_under(self, paths: Sequence[str], base: str, tree: str) -> str:
        """Give the base, plus what `tree` changes under `paths`."""
        changes = self._changes(base, tree, *paths)
        self._read_tree(base)
        self.git.update_index([f"{raw[1]} {raw[3]}\t{path}" for path, raw in changes.items()], "--index-info")
        return self.git.text("write-tree", "--missing-ok")

    def with_lfs_content(self, base: str, tree: str) -> str:
        if not lfs.is_used_in(self._work):
            return tree
        self._read_tree(tree)
        absent = lfs.put_content_in_index(self.git, self._work.lfs_objects, self._changes(base, tree))
        self.left_out += [f"{path} (only its LFS pointer is here: run `git lfs pull`)" for path in absent]
        return self.git.text("write-tree", "--missing-ok")

    def has_path(self, path: str, *trees: str) -> bool:
        return path == "." or any(self.git.text("ls-tree", tree, "--", path) for tree in trees)

    def tree_of(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.git.text("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def empty_commit(self) -> str:
        return self.git.text("commit-tree", "-m", "Before the first commit", self.git.text("mktree"))

    def pin(self, tree: str, base: str, task_id: str) -> Pin:
        return Pin(
            commit=self._keep(tree, base, task_ref(task_id)),
            tree=tree,
            base=base,
            workdir=str(self._work.top),
            subfolder=self._work.subfolder,
            is_empty=tree == self.tree_of(base),
            withheld=tuple(map(printable, self.left_out[:_WITHHELD_NAMED_MAX])),
        )

    def pin_unchanged(self, commit: str, task_id: str) -> Pin:
        """Pin a commit as work that has no change yet. An empty name stands for before the first commit."""
        base = commit or self.empty_commit()
        return self.pin(self.tree_of(base), base, task_id)

    def _keep(self, tree: str, base: str, ref: str) -> str:
        """Commit `tree` on `base`, and copy into the store whatever it lacks of that commit's history and tags."""
        self._note_shallow_cuts()
        commit = self.git.text("commit-tree", "-p", base, "-m", "The work under review", tree)
        listing = ("for-each-ref", "--format=%(refname) %(objectname)")
        kept = _refs(self._store.git.text(*listing, "refs/tags", _LATEST, "refs/modules"))
        tagged = _refs(self._work.git.attempt(*listing, f"--merged={base}", "refs/tags") or "")
        tags = {name: target for name, target in tagged.items() if kept.get(name) != target}
        wanted = [commit, *tags.values(), *([f"^{kept[_LATEST]}"] if _LATEST in kept else [])]
        if self._work.is_partial_clone:
            # The store may have the base's commit from a time when its files had not been fetched.
            self._keep_files(tree, self.tree_of(base))
            # pack-objects cannot walk a history whose trees are missing.
            walk = ("rev-list", "--objects", "--missing=allow-any", "--stdin")
            self._pack(self.git.text(*walk, stdin="\n".join(wanted) + "\n").split("\n"))
        else:
            self._pack(wanted, "--revs")
        modules = {name: inner for name, inner in self._submodule_trees(tree, base).items() if name not in kept}
        if modules:
            self._keep_files(*modules.values())
        # A tag `v1` that was since deleted would stand in the way of `v1/rc`, and the other way round.
        if clashing := _clashing(kept, tags):
            self._update_refs(dict.fromkeys(clashing, "0" * len(commit)))
        self._update_refs(tags | modules | {f"{ref}/{commit}": commit, _LATEST: commit})
        return commit

    def _git_in(self, work: WorkTree) -> Git:
        self._borrow(work.common_dir / "objects")
        env = {
            "GIT_WORK_TREE": str(work.top),
            "GIT_INDEX_FILE": os.path.join(tempfile.mkdtemp(dir=self._scratch), "index"),
            "GIT_OBJECT_DIRECTORY": str(self._scratch / "objects"),
        }
        return Git(work.top, self._store.git.env | env, (*DURABLE, *work.content_settings()))

    def _borrow(self, *folders: Path) -> None:
        with (self._scratch / "objects/info/alternates").open("ab") as alternates:
            alternates.writelines(os.fsencode(folder) + b"\n" for folder in folders)

    def _is_edited(self, parent: WorkTree, path: str) -> bool:
        """Say whether a submodule has uncommitted changes. `git status` would tell, but it runs filters."""
        if not ((inner := parent.submodule(path)) and (head := inner.head())):
            return False
        snapshot = take_snapshot(self._git_in(inner), inner, [])
        self.left_out += [f"{inner.top.relative_to(self._work.top)}/{name}" for name in inner.untracked()]
        return snapshot.tree != self.tree_of(head) or any(self._is_edited(inner, each) for each in snapshot.submodules)

    def _submodule_trees(self, tree: str, base: str) -> dict[str, str]:
        found = list(submodules.trees(self.git, tree))
        self.left_out += [
            f"{path}/ (a submodule whose commit is not here: run `git submodule update --init --recursive`)"
            for path, _, inner in found
            if inner is None
        ]
        found += submodules.trees(self.git, base)
        return {submodules.kept_as(commit): inner for _, commit, inner in found if inner}

    def _changes(self, base: str, tree: str, *paths: str) -> dict[str, list[str]]:
        """Give each path with its old and new mode, and its old and new object."""
        pairs = self.git.pairs("diff-tree", "-r", "-z", "--ignore-submodules=none", base, tree, "--", *paths)
        return {path: raw.split() for raw, path in pairs}

    def _read_tree(self, tree: str) -> None:
        Path(self.git.env["GIT_INDEX_FILE"]).unlink(missing_ok=True)
        self.git.text("read-tree", tree)

    def _note_shallow_cuts(self) -> None:
        theirs, ours = self._work.common_dir / "shallow", self._store.path / "shallow"
        if theirs.exists():
            cuts = {cut for file in (theirs, ours) if file.exists() for cut in file.read_text().split()}
            # It is replaced in one step, since a checkout may be reading it.
            (self._scratch / "shallow").write_text("".join(f"{cut}\n" for cut in sorted(cuts)))
            (self._scratch / "shallow").replace(ours)

    def _keep_files(self, *trees: str) -> None:
        objects = self.git.text("rev-list", "--objects", "--no-object-names", "--missing=print", *trees).split()
        if absent := sum(name.startswith("?") for name in objects):
            raise GitError(
                f"{printable(str(self._work.top))} is a partial clone that lacks {absent} of the files of the work or "
                "its base, and the daemon fetches nothing. `git fetch --refetch --no-filter` gets them"
            )
        self._pack(set(objects) - self._store.git.sizes(objects).keys())

    def _pack(self, wanted: Iterable[str], *options: str) -> None:
        pack = str(self._store.path / "objects/pack/pack")
        listed = "".join(f"{each}\n" for each in wanted if each)
        self.git.text("pack-objects", "--quiet", "--non-empty", "--missing=allow-any", *options, pack, stdin=listed)

    def _update_refs(self, updates: dict[str, str]) -> None:
        # The caller has the store's turn, so a lock file here was left by a daemon that was killed.
        for name in updates:
            (self._store.path / f"{name}.lock").unlink(missing_ok=True)
        commands = "".join(f"update {name} {target}\n" for name, target in updates.items())
        self._store.git.text("update-ref", "--stdin", stdin=commands)


async def take_from[T](work: WorkTree, store: GitStore, use: Callable[[Intake], T]) -> T:
    """Call `use` on a thread, in the store's turn."""

    def run() -> T:
        store.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store.path, prefix="intake-") as scratch, room_in(store.path):
            if not (store.path / "info").exists():
                store.create(work.object_format, Path(scratch, "new"))
            return use(Intake(store, work, Path(scratch)))

    return await store.write(run)


def _clashing(kept: Collection[str], new: Collection[str]) -> list[str]:
    def folders(name: str) -> set[str]:
        return set(map(str, PurePosixPath(name).parents))

    needed = {folder for name in new for folder in folders(name)}
    return [name for name in kept if name in needed or any(folder in new for folder in folders(name))] if new else []


def _refs(listing: str) -> dict[str, str]:
    return dict(line.split(" ") for line in listing.split("\n") if line)
