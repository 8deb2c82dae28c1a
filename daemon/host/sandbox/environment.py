"""What a child process gets of the daemon's environment."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from verdictd.daemon.host.ecosystems import every

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", *every("inherited"))
_CERTIFICATE_VARIABLE = re.compile(r".*(_CERT(_FILE|_DIR)?|_CA_BUNDLE|_CA_CERTS|_CAINFO|_CAFILE|_CA_CERTIFICATE)", re.I)
_CERTIFICATE_SETTING = re.compile(r"""^\s*(?:cafile|cert|cainfo)\s*=\s*["']?(/[^"'\r\n]*)""", re.MULTILINE)


def certificates(env: Mapping[str, str], settings: Iterable[str] = ()) -> list[Path]:
    named = [value for name, value in env.items() if _CERTIFICATE_VARIABLE.fullmatch(name)]
    named += [path for text in settings for path in _CERTIFICATE_SETTING.findall(text)]
    return [path for path in map(Path, dict.fromkeys(named)) if path.is_absolute() and os.path.exists(path)]


def clean_environment(passed: Sequence[str] = ()) -> dict[str, str]:
    """Keep PATH, HOME, USER, locale, proxy and CA settings, and the variables named, and nothing else."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name in passed or name.startswith("LC_") or name.lower().endswith("_proxy")
    }
