"""What the engine is asked to do. A job is plain data that names no path, so any process can be handed one.

It names work by git object ids, and other content by SHA-256. Whoever hands it over supplies those.
"""

from msgspec import Struct

from verdictd.protocol.policy import Policy
from verdictd.protocol.review.adr import Adr
from verdictd.protocol.review.results import PartialPanel, PinnedCommit


class Job(Struct, frozen=True, kw_only=True):
    """A task and its work. By itself, it asks for a review."""

    task_id: str
    project: str
    pin: PinnedCommit
    policy: Policy
    policy_version: int = 0
    round: int = 1
    title: str = ""
    task_text: str = ""
    text_by_person: bool = True
    checks: tuple[str, ...] = ()
    checks_by_person: bool = True
    author_hints: tuple[str, ...] = ()
    """The executor and client names, from which `auto` tells the author's vendor."""
    report: str = ""
    earlier_findings: tuple[str, ...] = ()
    adrs: tuple[Adr, ...] = ()
    copied: dict[str, dict[str, str]] = {}
    """For each glob of `copy`, the digest of each match, by its place in the project."""
    uses_lfs: bool = False
    partial_panel: PartialPanel | None = None


class ExecutorJob(Struct, frozen=True, kw_only=True):
    """Asks for the task to be done, starting from the job's work."""

    job: Job
    executor: str
    seconds_max: float
    has_own_base: bool = False
    last_problem: str = ""
    unlanded_commit: str | None = None
    """The accepted work that this task follows up."""
    hints: tuple[str, ...] = ()
    """Precedents and lessons from the journal."""


class LandingJob(Struct, frozen=True, kw_only=True):
    """Asks for a commit of the job's work on `onto`."""

    job: Job
    branch: str
    onto: str
    message: str
    answered_flags: tuple[str, ...] = ()
