"""The sandbox in which an author's code runs: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/sys", "/run/systemd/resolve")
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh")
_TOOLCHAINS_IN_HOME = (".rustup", ".nvm", ".volta", ".asdf", ".local/share/uv", ".local/share/mise", ".local/pipx")
_PREFIX_SIGNS = ("pyvenv.cfg", "versions", "lib/node_modules", "conda-meta", "libexec")


@dataclass(frozen=True)
class Confinement:
    cwd: Path
    writable: Sequence[Path]
    readable: Sequence[Path]
    """Beyond the system and the toolchains. It wins over `hidden`."""
    hidden: Sequence[Path]
    temp: Path
    network: bool


def sandbox_problem() -> str | None:
    """Why nothing can be confined on this machine, and how to fix that."""
    if sys.platform == "darwin":
        program, probe, fix = "sandbox-exec", ["-p", "(version 1)(allow default)"], "It is part of macOS."
    else:
        program, probe = "bwrap", ["--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc"]
        fix = "Install the bubblewrap package, and allow it unprivileged user namespaces."
    way_out = 'Or set `sandbox = "off"` in config.toml, which runs authors\' code with all of your rights.'
    if shutil.which(program) is None:
        return f"There is no sandbox: {program} is not on the daemon's PATH. {fix} {way_out}"
    done = subprocess.run([program, *probe, "true"], capture_output=True, text=True, errors="replace")
    return f"The sandbox does not start: {done.stderr.strip()} {fix} {way_out}" if done.returncode else None


def confine(argv: Sequence[str], confinement: Confinement) -> list[str]:
    if sys.platform == "darwin":
        return ["sandbox-exec", "-p", seatbelt_profile(confinement), *argv]
    return [shutil.which("bwrap") or "bwrap", *bubblewrap_options(confinement), "--", *argv]


def bubblewrap_options(confinement: Confinement) -> list[str]:
    """Only what is named exists inside, so other repositories, credentials and sockets need no hiding."""
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--share-net"] if confinement.network else []
    options += ["--dev", "/dev", "--proc", "/proc", "--bind", str(confinement.temp), "/tmp"]
    shown = [*map(Path, _SYSTEM), *toolchains(confinement.hidden)]
    for path in shown:
        options += ["--ro-bind-try", str(path), str(path)]
    for path in (*map(Path, _SYSTEM_SECRETS), *confinement.hidden):
        if path.exists() and any(path.is_relative_to(folder) for folder in shown):
            options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    for flag, paths in (("--ro-bind", confinement.readable), ("--bind", confinement.writable)):
        for path in paths:
            options += [flag, str(path), str(path)]
    return [*options, "--remount-ro", "/", "--chdir", str(confinement.cwd)]


def seatbelt_profile(confinement: Confinement) -> str:
    """Later rules win."""

    def subpaths(paths: Sequence[Path]) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    writable = subpaths([*confinement.writable, confinement.temp])
    hosts = "*" if confinement.network else "localhost"
    rules = [
        "(version 1) (allow default) (deny file-write* network*)",
        f"(deny file-read-data {subpaths([Path.home(), *confinement.hidden])})",
        f"(allow file-read-data {subpaths([*toolchains(confinement.hidden), *confinement.readable])} {writable})",
        f'(allow file-write* (subpath "/dev") {writable})',
        f'(allow network* (remote ip "{hosts}:*") (remote unix-socket {writable}))',
        f'(allow network-bind network-inbound (local ip "localhost:*") (local unix-socket {writable}))',
    ]
    if confinement.network:
        rules.append('(allow network-outbound (literal "/private/var/run/mDNSResponder"))')
    return "\n".join(rules)


def toolchains(hidden: Sequence[Path]) -> list[Path]:
    """The folders on PATH, each with the installation that it belongs to."""
    home = Path.home()
    folders = [home / name for name in _TOOLCHAINS_IN_HOME] + [Path(sys.base_prefix)]
    for entry in map(Path, os.get_exec_path()):
        is_installation = any((entry.parent / sign).exists() for sign in _PREFIX_SIGNS)
        folders.append(entry.parent if is_installation and entry.parent not in (home, home / ".local") else entry)
    return [
        folder
        for folder in dict.fromkeys(folders)
        if folder.is_absolute()
        and folder.is_dir()
        and not home.is_relative_to(folder)
        and not any(folder.is_relative_to(other) for other in (*map(Path, _SYSTEM), *hidden))
    ]
