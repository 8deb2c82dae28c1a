"""What the parts of one review, or of one executor's run, share."""

import mmap
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from verdictd.daemon.host.config import Config
from verdictd.daemon.host.files import find
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.environment import certificates, shared_imports
from verdictd.daemon.host.sandbox.network import port_advice
from verdictd.daemon.host.sandbox.process import clean_environment
from verdictd.daemon.host.secrets.hiding import Secrets
from verdictd.daemon.host.secrets.registries import registry_settings, registry_variables
from verdictd.daemon.host.secrets.sources import copied_files, copied_secrets, machine_secrets, small_text
from verdictd.daemon.host.secrets.values import is_ordinary
from verdictd.protocol.review.results import Job, Pin

_BIN_FOLDER = re.compile(r"""(?<![^\s"'=;&|(])(/[^\s"':;&|]*/bin)[/:]""")


@dataclass(frozen=True)
class Run:
    job: Job
    home: Home
    config: Config
    folder: Path
    """Holds all that the review makes, and is removed with it."""
    log: BinaryIO

    @property
    def store(self) -> GitStore:
        return GitStore(self.home, self.job.project)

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
        return certificates(clean_environment() | registry_variables(), self.registry_settings.values())

    @cached_property
    def registry_settings(self) -> dict[str, str]:
        return registry_settings()

    def port_advice(self, settings: Iterable[str] = ()) -> str:
        """For a run that has failed, perhaps for want of a local proxy, registry or model."""
        known = [*settings, *(clean_environment() | registry_variables() | self.registry_settings).values()]
        return "" if self.config.sandbox == "off" else port_advice(known, self.config.host_ports)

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

    @cached_property
    def secrets(self) -> Secrets:
        """All that this run can meet. A password such as `postgres` is none if the repository has that word anyway."""
        found = Secrets([*machine_secrets(self.config.review.setup_env), *copied_secrets(self._copied_files)])
        base = self.job.pin.base
        return Secrets(
            each for each in found if not (is_ordinary(each.value.decode()) and self.store.holds(base, each.value))
        )

    def secrets_in(self, pin: Pin) -> list[str]:
        """The sources of the keys, and the whole files of `copy`, that this work brings into the repository."""
        wanted = {each.value: each.source for each in self.secrets.keys}
        private = {each.source.rpartition(" in ")[2] for each in self.secrets}
        texts = {place: small_text(file) for place, file in self._copied_files if place in private}
        wanted |= {text.strip().encode(): place for place, text in texts.items() if text}
        if not wanted:
            return []
        self.store.write_changed_files(pin.base, pin.commit, changed := self.folder / "changed")
        with changed.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            found = [value for value in wanted if content.find(value) >= 0]
        changed.unlink()
        is_new = (value for value in found if not all(self.store.holds(pin.base, line) for line in value.splitlines()))
        return sorted({wanted[value] for value in is_new})

    @cached_property
    def _copied_files(self) -> list[tuple[str, Path]]:
        return copied_files({place: path for each in self.ignored_files.values() for place, path in each.items()})
