"""Running an executor in its workspace: confined, with the internet, and with an access token as its only secret."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from anyio import to_thread

from verdictd.daemon.engine.executor.output import ExecutorOutput
from verdictd.daemon.engine.executor.workspace import Workspace
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.agents import AGENT_CLIS, pick_auto
from verdictd.daemon.host.agents.base import AgentCli, Failure, Launch, Start
from verdictd.daemon.host.agents.logins import keys_in
from verdictd.daemon.host.agents.transcript import run_agent
from verdictd.daemon.host.config import AgentConfig, Config
from verdictd.daemon.host.disk import NoRoom
from verdictd.daemon.host.files import remove_tree
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.sandbox.caps import OverCap
from verdictd.daemon.host.sandbox.environment import certificates, clean_environment
from verdictd.daemon.host.sandbox.process import TEMPORARY_FAILURE, Child, run_child
from verdictd.daemon.host.tail import Tail
from verdictd.protocol.limits import TEXT_BYTES_MAX
from verdictd.protocol.runs import CannotDispatch, Ending, ExecutorRun

_ERRORS_KEPT_BYTES = 2000
_ENDINGS: dict[str, Ending] = {"login": "cannot_start", "outage": "outage", "error": "crashed"}


@dataclass(frozen=True)
class Executor:
    name: str
    program: str
    agent: AgentConfig
    cli: AgentCli | None

    @property
    def label(self) -> str:
        """It names the CLI too, from which `auto` tells which vendor to avoid for the review."""
        return f"{self.name} ({self.cli.name})" if self.cli and self.cli.name != self.name else self.name


def choose_executor(config: Config, name: str) -> Executor:
    if name == "auto":
        if (picked := pick_auto()) is None:
            raise CannotDispatch(f"The daemon's PATH has no agent CLI. Install one of {', '.join(AGENT_CLIS)}.")
        name = picked.name
    if (agent := config.agent(name)) is None:
        known = ", ".join(dict.fromkeys(["auto", *AGENT_CLIS, *config.agents]))
        raise CannotDispatch(f"No executor is called {name!r}, and config.toml has no such entry. There are: {known}.")
    wanted = agent.kind or agent.command[0]
    if (program := shutil.which(wanted)) is None:
        raise CannotDispatch(f"The executor {name!r} needs `{wanted}`, which is not on the daemon's PATH.")
    return Executor(name, program, agent, AGENT_CLIS.get(agent.kind or ""))


async def run_executor(
    executor: Executor, run: Run, workspace: Workspace, brief: str, seconds_max: float
) -> ExecutorRun:
    """Its keys are added to the run's secrets, none of which is in the text."""
    # Beside the executor's own folder, where it can have left no link.
    folder = Path(tempfile.mkdtemp(dir=workspace.folder, prefix="run-"))
    own_home, began = folder / "home", time.monotonic()
    own_home.mkdir()
    run.log(f"\n$ {executor.name}  # executor\n".encode())
    shown, cli, agent, advice = ExecutorOutput(run.log, run.secrets), executor.cli, executor.agent, ""

    def confined(launch: Launch) -> Child:
        nonlocal advice
        advice = run.port_advice(launch.env.values())
        run.secrets.add(keys_in(launch.env.items(), executor.name))
        child = workspace.checkout.child(
            launch.argv,
            {**launch.env, **workspace.checkout.environment(network=True)},
            network=True,
            readable=[workspace.objects, *_installation(executor), *certificates(launch.env)],
            writable=[own_home],
        )
        return replace(child, stdin=brief.encode(), timeout_s=seconds_max)

    try:
        if cli is None:
            launch = Launch([executor.program, *agent.command[1:]], clean_environment(agent.env))
            exit_code, result = await _run_command(await to_thread.run_sync(confined, launch), shown)
        else:
            env = await to_thread.run_sync(cli.environment, agent.env)
            start = Start(executor.program, agent.model, env, own_home, timeout_s=seconds_max)
            answer, usage, exit_code, _ = await run_agent(
                cli, start, run.secrets, lambda: confined(cli.as_executor(start)), shown.show_steps
            )
            if isinstance(answer, Failure):
                result = ExecutorRun(_ENDINGS[answer.kind], f"{executor.name}: {cli.explain(answer)}", usage=usage)
            else:
                result = ExecutorRun("answered", answer[: TEXT_BYTES_MAX // 4], usage=usage)
    except OverCap as passed:
        return ExecutorRun("crashed", f"It was {passed}.", time.monotonic() - began)
    except NoRoom:
        raise
    except (SetupError, OSError) as error:
        raise CannotDispatch(f"The executor {executor.name!r} cannot start. {error}") from None
    finally:
        shown.close()
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(remove_tree, folder)
    # An executor may rightly name a setting in its report, but what it printed in a crash is plain output.
    is_report, seconds = result.ending == "answered", time.monotonic() - began
    text = (
        run.secrets.keys.hide_text(result.text)
        if is_report
        else run.secrets.hide_text(f"{result.text} {advice}".strip())
    )
    if exit_code is None and result.ending not in ("answered", "outage"):
        # A hair over the limit, so that rounding leaves no sliver of the budget for another run.
        seconds, text = max(seconds, seconds_max * 1.001), f"It was ended after {seconds_max / 60:.3g} minutes."
        return ExecutorRun("timed_out", text, seconds, result.usage)
    return ExecutorRun(result.ending, text, seconds, result.usage)


def _installation(executor: Executor) -> list[Path]:
    """Give the program with the packages that it loads, and the files that a command names, such as its script."""
    program = Path(executor.program)
    real = program.resolve()
    packages = [folder for folder in real.parents if folder.name == "node_modules"][-1:]
    named = [path for path in map(Path, executor.agent.command[1:]) if path.is_absolute() and os.path.isfile(path)]
    return [*(packages or [real]), *named] + ([] if program.is_symlink() else [program])


async def _run_command(child: Child, shown: ExecutorOutput) -> tuple[int | None, ExecutorRun]:
    output, errors = Tail(TEXT_BYTES_MAX // 4), Tail(_ERRORS_KEPT_BYTES)

    def note(chunk: bytes) -> None:
        errors.write(chunk)
        shown.show(chunk)

    exit_code = await run_child(child, output.write, note)
    if exit_code == 0:
        return exit_code, ExecutorRun("answered", output.text.strip() or "It printed no report.")
    problem = f"It exited with {exit_code}. {errors.text.strip()}".strip()
    return exit_code, ExecutorRun("outage" if exit_code == TEMPORARY_FAILURE else "crashed", problem)
