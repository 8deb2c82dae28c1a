"""The daemon's own git store for a project. Pinned work lives here, out of reach of later edits and `git gc`."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from anyio import CapacityLimiter, to_thread

from verdictd.daemon.host.files import is_direct
from verdictd.daemon.host.git import lfs, submodules
from verdictd.daemon.host.git.command import DURABLE, NO_USER_CONFIG, Git, GitError
from verdictd.daemon.host.home import Home

# Nothing of the author goes into our commit, and the same work always gives the same one.
_COMMITTER = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "verdictd"), ("EMAIL", "verdictd@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
_SOURCE_SUFFIXES = (
    "py js mjs cjs jsx ts mts cts tsx vue svelte rb php pl lua sh bash zsh go rs c h cc cpp hpp java kt scala swift cs "
    "ex exs sql html css json toml yaml yml ini cfg mk md"
)
# These outrank the author's .gitattributes, so neither `-diff` nor a NUL in a comment makes code look binary.
_ATTRIBUTES = "* !diff\nMakefile diff\n" + "".join(f"*.{suffix} diff\n" for suffix in _SOURCE_SUFFIXES.split())
_ORDER = Path(__file__).with_name("diff-order")
_turns: dict[Path, CapacityLimiter] = {}


class GitStore:
    def __init__(self, home: Home, project: str) -> None:
        self.home = home
        self.path = home.stores / f"{project}.git"
        self.git = Git(self.path, NO_USER_CONFIG | _COMMITTER | {"GIT_DIR": str(self.path)}, DURABLE)

    async def write[T](self, work: Callable[[], T]) -> T:
        """Run what adds to the store or removes from it, one at a time.

        It waits before it takes a thread, and takes none of the shared ones, so a busy store holds up nobody else.
        """
        return await to_thread.run_sync(work, limiter=_turns.setdefault(self.path, CapacityLimiter(1)))

    def create(self, object_format: str, new: Path) -> None:
        """Make the store in `new` and move it in, `info` last. A `git init` that was cut off could block the next."""
        _set_attributes(new)
        Git(new, NO_USER_CONFIG).text("init", "-q", "--bare", "--template=", f"--object-format={object_format}")
        for part in sorted(new.iterdir(), key=lambda part: part.name == "info"):
            if not (self.path / part.name).exists():
                part.rename(self.path / part.name)

    def diff(self, base: str, commit: str, chars_max: int) -> str:
        text = ""
        for command in self._diffs(base, commit):
            if (left := chars_max - len(text)) > 0:
                # A character is at most four bytes.
                text += self.git.beginning(*command, size=4 * left).decode(errors="replace")
        return text[:chars_max]

    def write_diff(self, base: str, commit: str, target: Path) -> None:
        """Write the diff with a summary to a file, since it can be larger than memory."""
        with target.open("wb") as file:
            for command in self._diffs(base, commit):
                self.git.bytes(*command, "--stat=200", into=file)

    def write_changed_files(self, base: str, commit: str, target: Path) -> None:
        """Write the names and the contents of all that the change adds or edits, binary files too."""
        changes = [(raw.split(), path) for raw, path in self.git.pairs("diff-tree", "-r", "-z", base, commit)]
        blobs = "".join(f"{raw[3]}\n" for raw, _ in changes if raw[4] != "D")
        with target.open("wb", buffering=0) as file:
            file.write(os.fsencode("".join(f"{path}\n" for _, path in changes) + "\n"))
            self.git.bytes("cat-file", "--batch", stdin=blobs.encode(), into=file)

    def holds(self, commit: str, line: bytes) -> bool:
        """Say whether a file of the commit has this text. It goes on standard input, since it may be a secret."""
        try:
            self.git.bytes("grep", "--quiet", "--fixed-strings", "-f", "-", commit, "--", stdin=line + b"\n")
        except GitError:
            return False
        return True

    def check_out(self, commit: str, base: str, folder: Path, lfs_content: Callable[[str], Path] | None) -> None:
        """Make a real repository at `commit`, with the base's history and tags, that borrows this store's objects."""
        dot_git = folder / ".git"
        _set_attributes(dot_git)
        git = Git(folder, NO_USER_CONFIG, ("-c", "checkout.workers=0"))
        git.text("init", "--quiet", "--template=", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}")
        (dot_git / "objects/info/alternates").write_bytes(os.fsencode(self.path / "objects") + b"\n")
        if (self.path / "shallow").exists():
            shutil.copyfile(self.path / "shallow", dot_git / "shallow")
        tags = self.git.bytes("for-each-ref", f"--merged={base}", "--format=%(objectname) %(refname)", "refs/tags")
        (dot_git / "packed-refs").write_bytes(tags)
        (dot_git / "HEAD").write_text("ref: refs/heads/review\n")
        # Unlike `checkout`, this fails if a file cannot be written.
        git.text("reset", "--quiet", "--hard", commit)
        if lfs_content:
            lfs.fill_in(git, lfs_content)
        for path, _, tree in submodules.trees(self.git, commit):
            if tree and is_direct(folder / path):
                index = dot_git / "submodule-index"
                env = {"GIT_DIR": str(dot_git), "GIT_WORK_TREE": str(folder / path), "GIT_INDEX_FILE": str(index)}
                Git(folder / path, NO_USER_CONFIG | env).text("read-tree", "--reset", "-u", tree)
                index.unlink()
                # So that a `git submodule update --init` in the setup leaves it alone.
                for pathspec in (".", f":(exclude,literal){path}"):
                    Git(folder, NO_USER_CONFIG).text("config", "--add", "submodule.active", pathspec)

    def _diffs(self, base: str, commit: str) -> Iterator[tuple[str, ...]]:
        compared = [(base, commit, "")]
        if now := {path: tree for path, _, tree in submodules.trees(self.git, commit) if tree}:
            before = {path: tree for path, _, tree in submodules.trees(self.git, base)}
            compared += [(before.get(path) or self.git.text("mktree"), tree, f"{path}/") for path, tree in now.items()]
        options = ("--no-ext-diff", "--no-textconv", "--find-renames", "--patch", f"-O{_ORDER}")
        for old, new, folder in compared:
            prefixes = (f"--src-prefix=a/{folder}", f"--dst-prefix=b/{folder}")
            yield "-c", "core.quotePath=false", "diff-tree", *options, *prefixes, old, new


def _set_attributes(git_dir: Path) -> None:
    (git_dir / "info").mkdir(parents=True, exist_ok=True)
    (git_dir / "info/attributes").write_text(_ATTRIBUTES)
