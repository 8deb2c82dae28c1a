"""A review is one serialisable job in and one result out, so that any machine can run it."""

from typing import Literal

from msgspec import Struct

from verdictd.protocol.policy import Policy
from verdictd.protocol.review.adr import Adr
from verdictd.protocol.review.verdict import Verdict
from verdictd.protocol.usage import Usage

Stage = Literal["waiting", "queued", "checkout", "setup", "checks", "reviewer"]


class Pin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Reported work, as kept in the daemon's own git store."""

    commit: str
    """Our commit of the work. Its only parent is `base`."""
    tree: str
    base: str
    workdir: str
    """The top of the work tree that the work came from."""
    subfolder: str = ""
    """Where the project lies within that tree."""
    is_empty: bool = False
    moved_from: str | None = None
    """The earlier base, when upstream commits moved it."""
    withheld: tuple[str, ...] = ()
    """Untracked paths that were left out: nested repositories, and files that look like secrets."""


class Job(Struct, frozen=True, kw_only=True):
    task_id: str
    project: str
    root_path: str
    round: int
    title: str
    task_text: str
    text_by_person: bool
    checks: tuple[str, ...]
    checks_by_person: bool
    expects_change: bool
    author_hints: tuple[str, ...]
    """The executor and client names, from which `auto` tells the author's vendor."""
    report: str
    pin: Pin
    policy: Policy
    policy_version: int
    earlier_findings: tuple[str, ...] = ()
    adrs: tuple[Adr, ...] = ()


class CheckRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    command: str
    source: Literal["setup", "project", "task"]
    exit_code: int | None
    """None when it was ended at the time limit."""
    seconds: float
    output: str = ""
    """The end of what it printed."""
    remark: str = ""
    failures: tuple[str, ...] = ()
    """The ids of the first tests that failed, as `known_failures` takes them."""
    is_over_cap: bool = False
    """It was ended for the cap that `remark` names."""

    @property
    def is_green(self) -> bool:
        return self.exit_code == 0

    @property
    def summary(self) -> str:
        ending = "timed out" if self.exit_code is None else f"exit {self.exit_code}"
        return f"`{self.command}`: {ending}" + (f" ({self.remark})" if self.remark else "")


class Flag(Struct, frozen=True):
    """Something suspicious that a reviewer must answer before the work is accepted."""

    id: str
    text: str


class Gate(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What running the work showed, with no model involved."""

    runs: tuple[CheckRun, ...] = ()
    returns: tuple[str, ...] = ()
    """Failures that the work brought. Any one returns it, and no reviewer is started."""
    flags: tuple[Flag, ...] = ()
    red_baseline: tuple[str, ...] = ()
    """Failures that the base has too, beyond `known_failures`."""
    cannot_run: str | None = None
    comparisons: tuple[str, ...] = ()
    """The runs on the base and on mixtures of base and work, one a line."""
    remarks: tuple[str, ...] = ()
    """How the checks ran and what they could not tell, for the note."""

    @property
    def check_summaries(self) -> tuple[str, ...]:
        return tuple(run.summary for run in self.runs if run.source != "setup")


class Opinion(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One reviewer's answer: a verdict, or the problem that kept it from giving one."""

    reviewer: str
    verdict: Verdict | None = None
    problem: str = ""
    is_outage: bool = False
    """The problem passes by itself, like a rate limit."""
    commands: tuple[str, ...] = ()
    """What the daemon saw it run."""
    usage: Usage | None = None


class ReviewResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    gate: Gate = Gate()
    opinions: tuple[Opinion, ...] = ()
    no_reviewer: str | None = None
    """Why the person has to judge this work."""
    policy_version: int = 0
