"""Git LFS without running it.

A file that the work changes is pinned with its content, so no pointer hides it from the diff. The others stay pointers
in the store, and a checkout fills them in from the repository's own LFS objects.
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from verdictd.daemon.host.files import is_direct
from verdictd.daemon.host.git.command import Git
from verdictd.daemon.host.git.worktree import WorkTree

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_POINTER_BYTES_MAX = 200


def is_used_in(work: WorkTree) -> bool:
    attributes = work.top / ".gitattributes"
    return work.lfs_objects.parent.is_dir() or (attributes.is_file() and b"filter=lfs" in attributes.read_bytes())


def pointers(git: Git) -> dict[str, str]:
    """Give the files in the index that are pointers, each with the SHA-256 of its content."""
    magic = Git(git.cwd, git.env | {"GIT_LITERAL_PATHSPECS": "0"})
    rows = (row.partition("\t") for row in magic.fields("ls-files", "-z", "--stage", ":(attr:filter=lfs)"))
    blobs = {path: entry.split()[1] for entry, _, path in rows if entry.startswith("100")}
    small = [blob for blob, size in git.sizes(blobs.values()).items() if size <= _POINTER_BYTES_MAX]
    output, start, digests = git.bytes("cat-file", "--batch=%(objectsize)", stdin="\n".join(small).encode()), 0, {}
    for blob in small:
        body = output.index(b"\n", start) + 1
        end = body + int(output[start:body])
        if pointer := _POINTER.fullmatch(output, body, end):
            digests[blob] = pointer[1].decode()
        start = end + 1
    return {path: digests[blob] for path, blob in blobs.items() if blob in digests}


def holds(file: Path, digest: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == digest


def put_content_in_index(git: Git, objects: Path, changed: Collection[str]) -> list[str]:
    """Replace the pointers among `changed`. Gives the files whose content the repository does not have."""
    absent, entries = [], []
    for path, digest in pointers(git).items():
        source = object_in(objects, digest)
        if not (holds(source, digest) if path in changed else source.is_file()):
            absent.append(path)
        elif path in changed:
            mode = git.text("ls-files", "--stage", "--", path).split()[0]
            entries.append(f"{mode} {git.text('hash-object', '-w', '--no-filters', str(source))}\t{path}")
    git.update_index(entries, "--index-info")
    return absent


def fill_in(git: Git, content: Callable[[str], Path]) -> None:
    """Replace the pointers in a fresh checkout, which `git status` goes on to show as clean."""
    # Where git-lfs is installed, its filter would turn the work's content back into pointers in each diff.
    with (git.cwd / ".git/config").open("a") as config:
        config.write('[filter "lfs"]\nclean =\nsmudge =\nprocess =\nrequired = false\n')
    filled = []
    for path, digest in pointers(git).items():
        if is_direct(git.cwd / path) and holds(source := content(digest), digest):
            shutil.copyfile(source, git.cwd / path)
            filled.append(path)
    git.update_index(filled, "--assume-unchanged", "--stdin")


def object_in(objects: Path, digest: str) -> Path:
    return objects / digest[:2] / digest[2:4] / digest
