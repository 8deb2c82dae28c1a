"""Whether a reviewer could work now. No model is asked, so this spends nothing."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial

from verdictd.daemon.doctor.findings import Diagnosis
from verdictd.daemon.host.agents import AGENT_CLIS, pick_auto
from verdictd.daemon.host.agents.base import AgentCli
from verdictd.daemon.host.config import Config
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.protocol.globs import name_pattern

PATH_ADVICE = "Run `verdictd install`, or restart `verdictd serve`, from a shell that has it on its PATH."
_START_S_MAX = 30
_SPENDS = "Each review spends the tokens of the account that it is logged in to."


def probe_reviewer(config: Config, name: str) -> Diagnosis:
    about, agent = f"reviewer {name}", config.agent(name)
    if agent and agent.command:
        if shutil.which(agent.command[0]):
            return Diagnosis(about, "ok", f"your own program, {agent.command[0]}")
        return Diagnosis(about, "problem", f"{agent.command[0]} is not found.", f"Give its full path. {PATH_ADVICE}")
    if name == "checks":
        return Diagnosis(about, "ok", "The checks alone decide. No model reads the work, and no tokens are spent.")
    if name == "human":
        return Diagnosis(about, "ok", "Work that passes the checks waits in your inbox. No tokens are spent.")
    if name == "auto":
        return _auto(about)
    if agent is None or agent.kind is None:
        fix = f"Add `[agents.{name}]` to config.toml, or choose from auto, {', '.join(AGENT_CLIS)}, checks and human."
        return Diagnosis(about, "problem", "There is no such reviewer.", fix)
    cli = AGENT_CLIS[agent.kind]
    return _problem_with(cli, about) or Diagnosis(about, "ok", f"{cli.name}. {_SPENDS}")


def _problem_with(cli: AgentCli, about: str) -> Diagnosis | None:
    if (program := cli.program()) is None:
        return Diagnosis(about, "problem", f"{cli.name} is not on the daemon's PATH.", f"Install it. {PATH_ADVICE}")
    if not cli.is_logged_in():
        return Diagnosis(about, "problem", f"{cli.name} is not logged in.", cli.login_advice)
    try:
        run = partial(subprocess.run, input="", capture_output=True, errors="replace", timeout=_START_S_MAX)
        done = run([program, "--version"], cwd="/", env=clean_environment())
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    else:
        if done.returncode == 0:
            return None
        said = done.stderr.strip()[-300:]
    return Diagnosis(about, "problem", f"{cli.name} does not start: {said}", f"It may need node. {PATH_ADVICE}")


def _auto(about: str) -> Diagnosis:
    if first := pick_auto():
        second = pick_auto((first.name,)) or first
        other = f", or {second.name} for {first.name}'s own work" if second is not first else ""
        problems = filter(None, (_problem_with(cli, about) for cli in dict.fromkeys([first, second])))
        return next(problems, Diagnosis(about, "ok", f"{first.name}{other}. {_SPENDS}"))
    detail = "There is no agent CLI on the daemon's PATH, so work that passes the checks waits in your inbox."
    fix = f"Install one of {', '.join(AGENT_CLIS)}, or let the checks decide: `verdictd init --reviewer checks`."
    return Diagnosis(about, "note", detail, fix)


def unset_variables(config: Config) -> Iterator[Diagnosis]:
    named = {*config.review.setup_env, *config.notify.env}
    for agent in config.agents.values():
        # A built-in agent CLI also takes globs.
        named |= {each for each in agent.env if not (agent.kind and any(map(name_pattern([each]).match, os.environ)))}
    if unset := sorted(named - os.environ.keys()):
        fix = "Set them where the daemon starts: under systemd, in service.env beside config.toml. Then restart it."
        yield Diagnosis("variables", "problem", f"config.toml passes on what is not set: {', '.join(unset)}.", fix)
