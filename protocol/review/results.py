"""What a review is about, and what it gives."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol.review.verdict import Verdict
from verdictd.protocol.usage import Usage

Stage = Literal["waiting", "queued", "checkout", "setup", "checks", "reviewer"]


class PinnedCommit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Work in a git store, named by object ids alone."""

    commit: str
    """Our commit of the work. Its only parent is `base`."""
    tree: str
    base: str
    subfolder: str = ""
    """Where the project lies within the tree."""
    is_empty: bool = False
    moved_from: str | None = None
    """The earlier base, when upstream commits moved it."""
    withheld: tuple[str, ...] = ()
    """Untracked paths that were left out: nested repositories, and files that look like secrets."""


class Pin(PinnedCommit, frozen=True, kw_only=True):
    workdir: str
    """The top of the work tree that the work came from."""

    def without_place(self) -> PinnedCommit:
        return PinnedCommit(**{name: getattr(self, name) for name in PinnedCommit.__struct_fields__})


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
    def cannot_start(self) -> bool:
        return self.exit_code in (126, 127)

    @property
    def summary(self) -> str:
        ending = "timed out" if self.exit_code is None else f"exit {self.exit_code}"
        return f"`{self.command}`: {ending}" + (f" ({self.remark})" if self.remark else "")


class Finding(Struct, frozen=True):
    """What a probe found. Two findings with the same kind and subject have the same cause."""

    effect: Literal["return", "red_baseline", "flag", "remark"]
    kind: str
    subject: str
    """The command that it is about, or nothing if it is about the change as a whole."""
    text: str


class Flag(Struct, frozen=True, omit_defaults=True):
    """A finding that a reviewer must answer before the work is accepted."""

    id: str
    text: str
    kind: str = ""
    subject: str = ""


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

    @classmethod
    def of(cls, runs: Iterable[CheckRun], findings: Sequence[Finding], comparisons: Iterable[str]) -> Gate:
        def texts(effect: str) -> tuple[str, ...]:
            return tuple(each.text for each in findings if each.effect == effect)

        flagged = enumerate((each for each in findings if each.effect == "flag"), 1)
        return cls(
            runs=tuple(runs),
            returns=texts("return"),
            flags=tuple(Flag(f"F{number}", each.text, each.kind, each.subject) for number, each in flagged),
            red_baseline=texts("red_baseline"),
            comparisons=tuple(comparisons),
            remarks=texts("remark"),
        )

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


class PartialPanel(Struct, frozen=True):
    """The verdicts that a panel gave before one member failed. The next attempt does not pay for them again."""

    question: str
    """A digest of all that they were about."""
    opinions: tuple[Opinion, ...]


class ReviewResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    gate: Gate = Gate()
    opinions: tuple[Opinion, ...] = ()
    no_reviewer: str | None = None
    """Why the person has to judge this work."""
    policy_version: int = 0
    question: str = ""

    @classmethod
    def missed(cls, problem: str, *, is_outage: bool = False) -> ReviewResult:
        return cls(opinions=(Opinion(reviewer="verdictd", problem=problem, is_outage=is_outage),))

    @property
    def partial_panel(self) -> PartialPanel | None:
        # The usage is left out, since it is recorded with this attempt.
        given = tuple(replace(each, usage=None) for each in self.opinions if each.verdict)
        return PartialPanel(self.question, given) if given else None
