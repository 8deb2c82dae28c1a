"""What the parts of one review, or of one executor's run, share."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from verdictd.daemon.config import Config
from verdictd.daemon.home import Home
from verdictd.daemon.review.confinement.environment import (
    certificates,
    registry_variables,
    shared_imports,
)
from verdictd.daemon.review.confinement.process import clean_environment
from verdictd.daemon.review.confinement.untrusted import find
from verdictd.daemon.review.repository.store import Store
from verdictd.protocol.review import ReviewJob

_BIN_FOLDER = re.compile(r"""(?<![^\s"'=;&|(])(/[^\s"':;&|]*/bin)[/:]""")


@dataclass(frozen=True)
class Run:
    job: ReviewJob
    home: Home
    config: Config
    folder: Path
    """Holds all that the review makes, and is removed with it."""
    log: BinaryIO

    @property
    def store(self) -> Store:
        return Store(self.home, self.job.project)

    @cached_property
    def own_trees(self) -> list[Path]:
        """The tops of the person's work trees: the registered one, and the one that the work came from."""
        root, subfolder = Path(self.job.root_path).resolve(), Path(self.job.pin.subfolder)
        return list(dict.fromkeys([[root, *root.parents][len(subfolder.parts)], Path(self.job.pin.workdir).resolve()]))

    @cached_property
    def programs(self) -> list[Path]:
        """The `bin` folders that the person's commands name in full, and the policy's PATH. No agent adds to these."""
        job, policy = self.job, self.job.policy.review
        commands = (*policy.setup, *policy.checks, *policy.services, *(job.checks if job.checks_by_person else ()))
        named = [folder for command in commands for folder in _BIN_FOLDER.findall(command)]
        return [Path(folder) for folder in (*named, *policy.env.get("PATH", "").split(os.pathsep)) if folder[:1] == "/"]

    @cached_property
    def certificates(self) -> list[Path]:
        return certificates(clean_environment() | registry_variables())

    @cached_property
    def shared_imports(self) -> list[Path]:
        return shared_imports(self.own_trees, self.programs)

    @cached_property
    def ignored_files(self) -> dict[str, dict[Path, Path]]:
        """For each glob of `copy`, what it matches, by its place in the project. The registered tree's copy wins."""
        folders = [tree / self.job.pin.subfolder for tree in reversed(self.own_trees)]
        return {
            glob: {path.relative_to(folder): path for folder in folders for path in find(folder, glob)}
            for glob in self.job.policy.review.copy
        }
