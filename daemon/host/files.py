"""Finding, copying and removing files in folders that an author controls, without following a link out of them."""

import hashlib
import os
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

from verdictd.daemon.host.ecosystems import every
from verdictd.protocol.globs import path_pattern

_DEPTH_MAX = 40
# Both keep links as links and file times as they are, and share blocks where the file system can.
_COPY = ("cp", "-cpPR") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")
_digests: dict[Path, tuple[bytes, str]] = {}


class UnsafePath(Exception):
    pass


def is_direct(path: Path) -> bool:
    """No part of it is a symbolic link. Parts are tried from the top, so none is followed to find that out."""
    return not any(map(os.path.islink, (*reversed(path.parents), path)))


def refuse_links(path: Path) -> None:
    if not is_direct(path):
        raise UnsafePath(f"{path} is a symbolic link or lies behind one, and the daemon follows none there.")


def find(folder: Path, glob: str) -> list[Path]:
    """Lists what matches under `folder`. A link can match, but is never entered."""
    parts, found, installed = PurePosixPath(glob).parts, [], every("installed")
    leading = ["/".join(parts[:end]) for end in range(1, len(parts) + glob.rstrip("/").endswith("**"))]
    wanted = path_pattern(["/".join(parts)])
    named, crossed = (path_pattern(each for each in leading if each.endswith("**") == deep) for deep in (False, True))
    for parent, folders, names in os.walk(folder) if is_direct(folder) else ():
        at = f"{parent}/"[len(str(folder)) + 1 :]
        found += [Path(parent, name) for name in (*folders, *names) if wanted.match(at + name)]
        deeper = folders if at.count("/") < _DEPTH_MAX else []
        folders[:] = [n for n in deeper if named.match(at + n) or (crossed.match(at + n) and n not in installed)]
    return sorted(found)


def copy_new(source: Path, target: Path) -> None:
    """Copy a file or a folder, unless the target is there already. The copy shares nothing writable with it."""
    refuse_links(source)
    refuse_links(target.parent)
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        done = subprocess.run([*_COPY, source, target], capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise OSError(done.stderr.strip()[:1000])


def stamp(path: Path) -> tuple[int, int, int] | None:
    """Give a value that changes whenever the file does. Unlike the time of modification, it cannot be set back."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def digest_of(path: Path) -> str:
    """Hashes the names, modes and contents of a file or a folder. It reads them again only after a change."""
    walk = os.walk(path) if is_direct(path) else ()
    inside = sorted(Path(parent, name) for parent, folders, names in walk for name in (*folders, *names))
    stamps = hashlib.sha256(ascii([(each, stamp(each)) for each in (path, *inside)]).encode()).digest()
    if _digests.get(path, (b"", ""))[0] != stamps:
        whole = hashlib.sha256()
        for each in (path, *inside):
            with suppress(OSError):  # Copying it will fail too, and say why.
                whole.update(ascii((str(each.relative_to(path)), mode := each.lstat().st_mode)).encode())
                whole.update(os.readlink(bytes(each)) if stat.S_ISLNK(mode) else b"")
                if stat.S_ISREG(mode):
                    with each.open("rb") as file:
                        whole.update(hashlib.file_digest(file, "sha256").digest())
        _digests[path] = stamps, whole.hexdigest()
    return _digests[path][1]


def remove_tree(folder: Path) -> None:
    """Remove a folder, even where a check has taken away the permission to write."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    with suppress(OSError):
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def keep_newest(folder: Path, count: int) -> None:
    with suppress(FileNotFoundError):  # Another review is doing the same.
        for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-count]:
            remove_tree(old) if old.is_dir() else old.unlink()
