"""Submodules. The store keeps the files of each one's commit, without its history, and nothing is ever fetched."""

from collections.abc import Iterator
from pathlib import Path

from verdictd.daemon.host.git.command import SUBMODULE_MODE, Git


def kept_as(commit: str) -> str:
    return f"refs/modules/{commit}"


def links(git: Git, tree: str) -> dict[str, str]:
    rows = (row.partition("\t") for row in git.fields("ls-tree", "-r", "-d", "-z", "--full-tree", tree))
    return {path: entry.split()[2] for entry, _, path in rows if entry.startswith(SUBMODULE_MODE)}


def trees(git: Git, tree: str, prefix: str = "") -> Iterator[tuple[str, str, str | None]]:
    """List each submodule's path, commit and tree, parents first. The tree is None if the commit is not here."""
    for path, commit in links(git, tree).items():
        candidates = (git.attempt("rev-parse", "--verify", f"{name}^{{tree}}") for name in (kept_as(commit), commit))
        inner = next(filter(None, candidates), None)
        yield prefix + path, commit, inner
        if inner:
            yield from trees(git, inner, f"{prefix}{path}/")


def object_folders(git_dir: Path) -> Iterator[Path]:
    """List the object folders of all submodules that were ever initialised there."""

    def below(folder: Path) -> Iterator[Path]:
        if (folder / "HEAD").is_file():
            yield folder / "objects"
            yield from below(folder / "modules")
        elif folder.is_dir() and not folder.is_symlink():
            for inner in folder.iterdir():
                yield from below(inner)

    return below(git_dir / "modules")
