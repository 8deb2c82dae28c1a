"""Who reviews, and asking one of them."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec
from anyio import to_thread

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.reviewers import checks_reviewer
from verdictd.daemon.engine.reviewers.agent_reviewer import AgentReviewer
from verdictd.daemon.engine.reviewers.brief import instructions, write_brief
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.agents import AGENT_CLIS, pick_auto
from verdictd.daemon.host.files import UnsafePath
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.sandbox.process import TEMPORARY_FAILURE, Child, run_child
from verdictd.daemon.host.tail import Tail
from verdictd.protocol.limits import VERDICT_BYTES_MAX
from verdictd.protocol.review.results import Gate, Opinion
from verdictd.protocol.review.verdict import NoVerdict, parse_verdict


class NoReviewer(Exception):
    """The person has to judge this work. The message says why."""


class Reviewer(Protocol):
    @property
    def name(self) -> str: ...

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion: ...


def choose_reviewers(run: Run) -> list[Reviewer]:
    names = list(dict.fromkeys(run.job.policy.review.reviewers))
    panel: list[Reviewer] = []
    is_checkout_taken = False
    for name in [_auto(run, names) if name == "auto" else name for name in names]:
        reviewer = _reviewer(run, name)
        if not isinstance(reviewer, ChecksReviewer):
            reviewer = InOwnCheckout(name, reviewer, len(panel)) if is_checkout_taken else reviewer
            is_checkout_taken = True
        panel.append(reviewer)
    return panel


def _auto(run: Run, panel: Sequence[str]) -> str:
    if cli := pick_auto(run.job.author_hints, taken=panel):
        return cli.name
    other = " that is not on the panel already" if AGENT_CLIS.keys() & panel else ""
    raise NoReviewer(
        f"The daemon's PATH has no agent CLI{other} for `auto` to pick. Install one of {', '.join(AGENT_CLIS)}, "
        "or name other `reviewers` in the policy."
    )


def _reviewer(run: Run, name: str) -> Reviewer:
    job, agent = run.job, run.config.agent(name)
    if agent:
        if agent.kind is None:
            return CommandReviewer(name, agent.command, agent.env)
        cli = AGENT_CLIS[agent.kind]
        if program := cli.program():
            return AgentReviewer(name, cli, program, agent.model, agent.env)
        raise NoReviewer(f"The policy names the reviewer {name!r}, and `{cli.name}` is not on the daemon's PATH.")
    if name == "checks":
        if not (job.policy.review.checks or (job.checks and job.checks_by_person)):
            raise NoReviewer("The `checks` reviewer needs a check that the person wrote, and this task has none.")
        return ChecksReviewer()
    if name == "human":
        raise NoReviewer("The policy leaves the verdict to the person.")
    known = ", ".join(dict.fromkeys(["auto", *AGENT_CLIS, "checks", "human", *run.config.agents]))
    raise NoReviewer(
        f"The policy names the reviewer {name!r}, and config.toml has no such `[agents]` entry. There are: {known}."
    )


@dataclass(frozen=True)
class InOwnCheckout:
    """What one member of a panel runs or edits must not change what another sees."""

    name: str
    reviewer: Reviewer
    seat: int

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        try:
            own = await Checkout.create(run, f"seat{self.seat}", run.job.pin.commit)
            problems = [step.summary for step in await own.set_up() if not step.is_green]
        except (GitError, UnsafePath, OSError) as error:
            problems = [printable(str(error))]
        if problems:
            return Opinion(reviewer=self.name, problem=f"its own checkout could not be set up. {problems[0]}")
        return await self.reviewer.judge(run, own, gate)


@dataclass(frozen=True)
class CommandReviewer:
    """The person's own program. It is not confined."""

    name: str
    command: Sequence[str]
    passed_env: Sequence[str]

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        job, brief = run.job, work.folder.with_suffix(".md")
        await to_thread.run_sync(partial(write_brief, run, gate, brief, preface=instructions(job)))
        about = {
            "VERDICTD_TASK_ID": job.task_id,
            "VERDICTD_CHECKOUT": str(work.project_folder),
            "VERDICTD_BASE": job.pin.base,
        }
        env = clean_environment(self.passed_env) | about
        return await _ask(run, self.name, self.command, env, brief)


class ChecksReviewer:
    name = "checks"

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        argv = [sys.executable, "-I", "-S", checks_reviewer.__file__]
        return await _ask(run, self.name, argv, clean_environment(), msgspec.json.encode(gate))


async def _ask(run: Run, name: str, argv: Sequence[str], env: dict[str, str], stdin: bytes | Path) -> Opinion:
    output, errors, timeout_s = Tail(VERDICT_BYTES_MAX), Tail(1000), run.config.review.timeout_s
    try:
        child = Child(argv, Path(tempfile.mkdtemp(dir=run.folder)), env, timeout_s, stdin)
        exit_code = await run_child(child, output.write, errors.write)
    except OSError as error:
        return Opinion(reviewer=name, problem=f"{argv[0]} cannot start: {error.strerror}")
    run.log(run.secrets.hide(f"\n$ {name}  # reviewer\n{errors.text}{output.text}".encode()))
    if exit_code != 0:
        ending = f"gave no answer in {timeout_s:g} s" if exit_code is None else f"exited with {exit_code}"
        problem = f"it {ending}. {errors.text.strip()}".strip()
        return Opinion(reviewer=name, problem=problem, is_outage=exit_code == TEMPORARY_FAILURE)
    try:
        if output.is_cut:
            raise NoVerdict(f"the answer is over {VERDICT_BYTES_MAX} bytes")
        return Opinion(reviewer=name, verdict=parse_verdict(output.text))
    except NoVerdict as problem:
        return Opinion(reviewer=name, problem=str(problem))
