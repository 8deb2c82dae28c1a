"""`verdictd doctor` from inside the daemon, whose PATH, variables and limits are not those of the person's shell."""

import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from anyio import to_thread

from verdictd.daemon import __version__
from verdictd.daemon.doctor.findings import RESTORE_ADVICE, Diagnosis, config_finding
from verdictd.daemon.doctor.reviewer_probes import PATH_ADVICE, probe_reviewer, unset_variables
from verdictd.daemon.host.config import Config
from verdictd.daemon.host.git.command import Git, GitError
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.confinement import sandbox_problem
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.sandbox.network import network_problem, port_advice
from verdictd.daemon.host.secrets.registries import registry_settings, registry_variables
from verdictd.daemon.notices.channels import DESKTOP_NOTIFIER, channels_of
from verdictd.daemon.notices.sender import saved_progress
from verdictd.daemon.services.call import Call

_GIT_VERSION_MIN = (2, 38)  # for `merge-tree --write-tree`; `core.fsync` came in 2.36
_FREE_BYTES_MIN = 1 << 30


async def probe_all(call: Call, home: Home, config: Config, callers_programs: Sequence[str]) -> list[Diagnosis]:
    projects = list(call.registry.projects.values())
    policies = [call.registry.policy(project.name).policy for project in projects]
    reviewers = [name for policy in policies for name in policy.review.reviewers] or ["auto"]
    reload = "systemctl --user reload verdictd" if "NOTIFY_SOCKET" in os.environ else f"kill -HUP {os.getpid()}"
    damage = await call.journal.damage()

    def probe() -> list[Diagnosis]:
        return [
            Diagnosis("daemon", "ok", f"verdictd {__version__}, pid {os.getpid()}"),
            _socket(home),
            _passphrase(home, call.registry.hash_digest is not None),
            config_finding(home, config, f"Have the daemon read it: {reload}"),
            _journal(home.journal, damage),
            _disk(home),
            _git(),
            _sandbox(config),
            *_network(config),
            *_path(callers_programs),
            *(probe_reviewer(config, name) for name in dict.fromkeys([*reviewers, *config.agents])),
            *unset_variables(config),
            *_notices(home, config, call.caller.actor.is_user),
            *(
                Diagnosis(f"project {each.name}", "note", f"{each.root_path} is gone.", _moved(each.name))
                for each in projects
                if not Path(each.root_path).is_dir()
            ),
        ]

    return await to_thread.run_sync(probe)


def _moved(name: str) -> str:
    return f"If it has moved, run `verdictd init --name {name}` in its new place."


def _socket(home: Home) -> Diagnosis:
    if not home.socket.is_socket():
        return Diagnosis("socket", "problem", f"{home.socket} was removed.", "Restart the daemon.")
    for path in (home.socket, home.user_token):
        if path.exists() and all(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in (path, path.parent)):
            return Diagnosis("socket", "problem", f"Other users can reach {path}.", f"chmod go= {path}")
    return Diagnosis("socket", "ok", f"{home.socket}, for this user only")


def _passphrase(home: Home, is_chosen: bool) -> Diagnosis:
    if not is_chosen:
        detail = f"None is set, so whoever can read {home.user_token} can act as you."
        return Diagnosis("passphrase", "note", detail, "Run `verdictd login`.")
    if not home.passphrase_hash.exists():
        fix = "Stop the daemon and run `verdictd login --reset`."
        return Diagnosis("passphrase", "problem", f"{home.passphrase_hash} is gone, so nobody can sign in.", fix)
    return Diagnosis("passphrase", "ok", "it is set")


def _journal(path: Path, damage: str | None) -> Diagnosis:
    if damage:
        return Diagnosis("journal", "problem", f"{path} is damaged: {damage}", RESTORE_ADVICE)
    if not os.access(path, os.W_OK):
        fix = "Put the file or its permissions back. What is written meanwhile can be lost."
        return Diagnosis("journal", "problem", f"{path} is gone, or cannot be written.", fix)
    return Diagnosis("journal", "ok", f"{path}, intact")


def _disk(home: Home) -> Diagnosis:
    free, folder = min((shutil.disk_usage(each).free, each) for each in (home.root, home.journal.parent))
    detail = f"{free / (1 << 30):.1f} GiB free for {folder}"
    if free < _FREE_BYTES_MIN:
        return Diagnosis("disk", "problem", detail, f"Free some space. {home.caches} can be deleted between reviews.")
    return Diagnosis("disk", "ok", detail)


def _git() -> Diagnosis:
    fix = f"Install git {'.'.join(map(str, _GIT_VERSION_MIN))} or later. {PATH_ADVICE}"
    try:
        version = Git(Path("/")).text("version")
    except GitError as error:
        return Diagnosis("git", "problem", str(error), fix)
    is_recent = tuple(map(int, re.findall(r"\d+", version)[:2])) >= _GIT_VERSION_MIN
    return Diagnosis("git", "ok", version) if is_recent else Diagnosis("git", "problem", f"{version} is too old.", fix)


def _sandbox(config: Config) -> Diagnosis:
    if config.sandbox == "off":
        fix = 'Remove `sandbox = "off"` from config.toml.'
        return Diagnosis("sandbox", "note", "It is off: authors' code runs with all of your rights.", fix)
    if problem := sandbox_problem():
        return Diagnosis("sandbox", "problem", "No check can run.", problem)
    return Diagnosis("sandbox", "ok", "it starts")


def _network(config: Config) -> Iterator[Diagnosis]:
    if config.sandbox == "off":
        return
    if problem := network_problem():
        yield Diagnosis("network", "problem", "No setup and no executor can run.", problem)
    settings = clean_environment(("ANTHROPIC_BASE_URL",)) | registry_variables() | registry_settings()
    if advice := port_advice(settings.values(), config.host_ports):
        yield Diagnosis("network", "note", "Setup and executors do not reach this machine's loopback.", advice)


def _path(callers_programs: Sequence[str]) -> Iterator[Diagnosis]:
    if missing := [program for program in callers_programs if not shutil.which(program)]:
        yield Diagnosis("PATH", "problem", f"On your PATH and not on the daemon's: {', '.join(missing)}.", PATH_ADVICE)


def _notices(home: Home, config: Config, for_person: bool) -> Iterator[Diagnosis]:
    for name in channels_of(config.notify):
        about, progress = f"notices by {name}", saved_progress(home, name)
        program = config.notify.command[0] if name == "command" else DESKTOP_NOTIFIER
        if not shutil.which(program):
            yield Diagnosis(about, "problem", f"{program} is not found.", f"Install it. {PATH_ADVICE}")
        elif progress and progress.problem:
            # What the command printed can hold a webhook's secret address.
            detail = f"Delivery fails. {progress.problem if for_person else ''}".strip()
            yield Diagnosis(about, "problem", detail, "Make the command work. The notices wait, and are tried again.")
        else:
            yield Diagnosis(about, "ok", ", ".join(config.notify.kinds))
