"""What an author's code needs of the machine beside its toolchains: certificates, and a way past shared installs."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

_CERTIFICATE_VARIABLE = re.compile(r".*(_CERT(_FILE|_DIR)?|_CA_BUNDLE|_CA_CERTS|_CAINFO|_CAFILE|_CA_CERTIFICATE)", re.I)
_CERTIFICATE_SETTING = re.compile(r"""^\s*(?:cafile|cert|cainfo)\s*=\s*["']?(/[^"'\r\n]*)""", re.MULTILINE)


def certificates(env: Mapping[str, str], settings: Iterable[str] = ()) -> list[Path]:
    """Those that `env` and the registry settings name."""
    named = [value for name, value in env.items() if _CERTIFICATE_VARIABLE.fullmatch(name)]
    named += [path for text in settings for path in _CERTIFICATE_SETTING.findall(text)]
    return [path for path in map(Path, dict.fromkeys(named)) if path.is_absolute() and os.path.exists(path)]


def shared_imports(trees: Sequence[Path], programs: Sequence[Path]) -> list[Path]:
    """The folders of the person's own trees from which a Python in reach has something installed, relative to the tree.

    That Python would import the person's files in place of the work's, so the checkout's must come first.
    """
    prefixes = [entry.parent for entry in (*map(Path, os.get_exec_path()), *programs)]
    prefixes += [version for prefix in prefixes for version in prefix.glob("versions/*")]
    prefixes += [tree / name for tree in trees for name in (".venv", "venv")]
    sites = [site for prefix in dict.fromkeys(prefixes) for site in prefix.glob("lib/python3*/*-packages")]
    found = (
        folder.relative_to(tree)
        for site in sites
        for folder in _installed_from(site)
        for tree in trees
        if folder.is_relative_to(tree)
    )
    return list(dict.fromkeys(found))


def _installed_from(site: Path) -> Iterator[Path]:
    for record in (*site.glob("*.pth"), *site.glob("*.dist-info/direct_url.json")):
        if not os.path.isfile(record):
            continue
        with suppress(OSError, ValueError, LookupError, TypeError):
            text = record.read_text(encoding="utf-8")
            if record.suffix == ".pth":
                yield from (Path(line) for line in text.splitlines() if line.startswith("/"))
            elif "dir_info" in (origin := json.loads(text)):
                folder = Path(unquote(urlsplit(origin["url"]).path))
                yield folder / "src" if (folder / "src").is_dir() else folder
