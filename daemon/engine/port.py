"""What comes with a job: the way to get what it names, and the way out for progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host.git.store import GitStore
from verdictd.protocol.review.results import Stage


@dataclass(frozen=True, kw_only=True)
class JobPort:
    store: GitStore
    """Holds the git objects that the job names, and receives those that it makes."""
    content: Callable[[str], Path]
    """Gives the file or folder with a digest. For LFS content that is missing, the path leads nowhere."""
    on_stage: Callable[[Stage], None]
    on_output: Callable[[bytes], None]
    private_trees: Sequence[Path] = ()
    """The person's work trees, if they are on this machine. The sandbox hides them."""
