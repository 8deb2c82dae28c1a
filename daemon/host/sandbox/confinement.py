"""The sandbox in which an author's code runs: bubblewrap on Linux, sandbox-exec on macOS."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host.ecosystems import every, merged
from verdictd.daemon.host.ecosystems.base import STABLE_HOME
from verdictd.daemon.host.files import refuse_links
from verdictd.daemon.host.sandbox.caps import Caps
from verdictd.daemon.host.sandbox.seatbelt import seatbelt_profile

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/sys")
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
_NOBODY = "65534"
_PREFIX_SIGNS = ("pyvenv.cfg", "versions", "lib/node_modules", "lib/python3*", "conda-meta", "libexec", "pkg/tool")


@dataclass(frozen=True)
class Confinement:
    cwd: Path
    writable: Sequence[Path]
    readable: Sequence[Path]
    """Beyond the system and the toolchains. It wins over `hidden`."""
    hidden: Sequence[Path]
    home: Path
    temp: Path
    """Stands in for /tmp. Like each of `writable`, it must not lie in a folder that confined code can write."""
    caps: Caps
    network: bool
    """The internet and `host_ports`."""
    host_ports: Sequence[int] = ()
    is_check: bool = False
    """macOS has only the one loopback, and a check needs that for its own servers."""
    programs: Sequence[Path] = ()
    """Folders of programs that are not on the daemon's PATH."""


def sandbox_problem() -> str | None:
    """Say why nothing can be confined on this machine, and how to fix that."""
    if sys.platform == "darwin":
        # The real profile with all of its rules, since one that does not compile would fail every check.
        nowhere, caps = Path("/var/empty"), Caps(0, 0, 0)
        sample = Confinement(nowhere, [nowhere], [nowhere], [nowhere], nowhere, nowhere, caps, True, host_ports=[1])
        (program, *probe), fix = seatbelt_command(sample), "It is part of macOS."
    else:
        program, probe = "bwrap", ["--ro-bind", "/", "/", *_namespaces(), "--proc", "/proc"]
        fix = "Install the bubblewrap package, and allow it unprivileged user namespaces."
    way_out = 'Or set `sandbox = "off"` in config.toml, which runs authors\' code with all of your rights.'
    if shutil.which(program) is None:
        return f"There is no sandbox: {program} is not on the daemon's PATH. {fix} {way_out}"
    done = subprocess.run([program, *probe, "true"], capture_output=True, text=True, errors="replace", cwd="/")
    return f"The sandbox does not start: {done.stderr.strip()} {fix} {way_out}" if done.returncode else None


def confine(argv: Sequence[str], confinement: Confinement, network_options: Sequence[str]) -> list[str]:
    if sys.platform == "darwin":
        return [*seatbelt_command(confinement), *argv]
    return [shutil.which("bwrap") or "bwrap", *bubblewrap_options(confinement, network_options), "--", *argv]


def bubblewrap_options(confinement: Confinement, network_options: Sequence[str]) -> list[str]:
    """Only what is named exists inside, so other repositories, credentials and sockets need no hiding."""
    options = [*_namespaces(), "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--dev", "/dev", "--proc", "/proc", "--bind", str(confinement.temp), "/tmp"]
    options += ["--symlink", str(confinement.home), str(STABLE_HOME)]
    shown = [*map(Path, _SYSTEM), *toolchains(confinement)]
    for path in (*shown, *confinement.readable, *confinement.writable):
        # bubblewrap makes these mount points from outside, and would follow a link that an earlier command left.
        if path.is_relative_to("/tmp"):
            refuse_links(confinement.temp / path.relative_to("/tmp"))
    for path in shown:
        options += ["--ro-bind-try", str(path), str(path)]
    in_memory = ["/"]
    for path in sorted((*map(Path, _SYSTEM_SECRETS), *confinement.hidden)):
        is_covered = any(map(path.is_relative_to, in_memory[1:]))
        if path.exists() and any(map(path.is_relative_to, shown)) and not is_covered:
            options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            in_memory += [str(path)] if path.is_dir() else []
    for flag, paths in (("--ro-bind", confinement.readable), ("--bind", confinement.writable)):
        for path in paths:
            options += [flag, str(path), str(path)]
    options += network_options
    for folder in in_memory:  # No cap would see what is written there.
        options += ["--remount-ro", folder]
    return [*options, "--chdir", str(confinement.cwd)]


def _namespaces() -> list[str]:
    # PostgreSQL and others refuse to run as root, and root with no capabilities confuses tar and npm.
    return ["--unshare-all", *(["--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY] if os.getuid() == 0 else [])]


def seatbelt_command(confinement: Confinement) -> list[str]:
    profile = seatbelt_profile(
        shown=toolchains(confinement),
        hidden=[*map(Path, _SYSTEM_SECRETS), *confinement.hidden],
        readable=confinement.readable,
        writable=[*confinement.writable, confinement.temp],
        network=confinement.network,
        ports=None if confinement.is_check else confinement.host_ports,
    )
    return ["/usr/bin/sandbox-exec", "-p", profile]


def toolchain_managers() -> dict[str, str]:
    """Give the variables by which version managers find their installations, now that HOME is another folder."""
    places = {name: os.environ.get(name) or str(Path.home() / usual) for name, usual in merged("managers").items()}
    return {name: place for name, place in places.items() if os.path.isdir(place)}


def toolchains(confinement: Confinement) -> list[Path]:
    """Give the folders on PATH and those of `programs`, each with the installation that it belongs to."""
    home = Path.home()
    folders = [home / name for name in every("installations")] + [Path(sys.prefix), Path(sys.base_prefix)]
    folders += map(Path, toolchain_managers().values())
    entries = [*map(Path, os.get_exec_path()), *confinement.programs]
    # A virtual environment's Python is a link to another installation.
    entries += [(entry / "python").resolve().parent for entry in entries if os.path.islink(entry / "python")]
    for entry in entries:
        is_installation = any(any(entry.parent.glob(sign)) for sign in _PREFIX_SIGNS if os.path.isdir(entry))
        folders.append(entry.parent if is_installation and entry.parent not in (home, home / ".local") else entry)
    return [
        folder
        for folder in dict.fromkeys(folders)
        if folder.is_absolute()
        and os.path.isdir(folder)
        and not (home.is_relative_to(folder) or folder == Path("/tmp"))
        and not any(folder.resolve().is_relative_to(other) for other in confinement.hidden)
        and not any(folder.is_relative_to(other) for other in _SYSTEM)
    ]
