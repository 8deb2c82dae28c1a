"""Who reviews, and asking one of them."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import msgspec
from anyio import to_thread

from verdictd.daemon.review import checks_reviewer
from verdictd.daemon.review.brief import write_brief
from verdictd.daemon.review.checkout import Checkout, Run
from verdictd.daemon.review.process import Child, Tail, clean_environment, run_child
from verdictd.protocol.limits import VERDICT_BYTES_MAX
from verdictd.protocol.review import Gate, Opinion
from verdictd.protocol.verdict import NoVerdict, parse_verdict

_TEMPORARY_FAILURE = 75  # EX_TEMPFAIL


class NoReviewer(Exception):
    """The person has to judge this work. The message says why."""


class Reviewer(Protocol):
    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion: ...


def choose_reviewers(run: Run) -> list[Reviewer]:
    return [_reviewer(run, name) for name in dict.fromkeys(run.job.policy.review.reviewers)]


def _reviewer(run: Run, name: str) -> Reviewer:
    job = run.job
    if (agent := run.config.agents.get(name)) and agent.command:
        return CommandReviewer(name, agent.command, agent.env)
    if name == "checks":
        if not (job.policy.review.checks or (job.checks and job.checks_by_person)):
            raise NoReviewer("The `checks` reviewer needs a check that the person wrote, and this task has none.")
        return ChecksReviewer()
    if name == "human":
        raise NoReviewer("The policy leaves the verdict to the person.")
    if name == "auto":
        raise NoReviewer("No reviewer is set up.")
    raise NoReviewer(f"The policy names the reviewer {name!r}, and config.toml has no such `[agents]` entry.")


@dataclass(frozen=True)
class CommandReviewer:
    """The person's own program. It is not confined."""

    name: str
    command: Sequence[str]
    passed_env: Sequence[str]

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        job = run.job
        diff = await to_thread.run_sync(run.store.diff, job.pin.base, job.pin.commit)
        about = {
            "VERDICTD_TASK_ID": job.task_id,
            "VERDICTD_CHECKOUT": str(work.project_folder),
            "VERDICTD_BASE": job.pin.base,
        }
        env = clean_environment(self.passed_env) | about
        return await _ask(run, self.name, self.command, env, write_brief(job, gate, diff).encode())


class ChecksReviewer:
    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        argv = [sys.executable, "-I", "-S", checks_reviewer.__file__]
        return await _ask(run, "checks", argv, clean_environment(), msgspec.json.encode(gate))


async def _ask(run: Run, name: str, argv: Sequence[str], env: dict[str, str], stdin: bytes) -> Opinion:
    output, errors, timeout_s = Tail(VERDICT_BYTES_MAX), Tail(1000), run.config.review.timeout_s
    try:
        with tempfile.TemporaryDirectory(dir=run.folder, ignore_cleanup_errors=True) as empty:
            child = Child(argv, Path(empty), env, run.folder, timeout_s, stdin)
            exit_code = await run_child(child, output.write, errors.write)
    except OSError as error:
        return Opinion(reviewer=name, problem=f"{argv[0]} cannot start: {error.strerror}")
    run.log.write(f"\n$ {name}  # reviewer\n{errors.text}{output.text}".encode())
    if exit_code != 0:
        ending = f"gave no answer in {timeout_s:g} s" if exit_code is None else f"exited with {exit_code}"
        problem = f"it {ending}. {errors.text.strip()}".strip()
        return Opinion(reviewer=name, problem=problem, is_outage=exit_code == _TEMPORARY_FAILURE)
    try:
        if output.is_cut:
            raise NoVerdict(f"the answer is over {VERDICT_BYTES_MAX} bytes")
        return Opinion(reviewer=name, verdict=parse_verdict(output.text))
    except NoVerdict as problem:
        return Opinion(reviewer=name, problem=str(problem))
