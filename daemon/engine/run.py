"""What the parts of one review, or of one executor's run, share."""

import mmap
import os
import re
from collections.abc import Iterable
from pathlib import Path

from verdictd.daemon.engine.port import JobPort
from verdictd.daemon.host.config import Config
from verdictd.daemon.host.ecosystems import ECOSYSTEMS
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.confinement import toolchain_managers
from verdictd.daemon.host.sandbox.environment import certificates, clean_environment
from verdictd.daemon.host.sandbox.network import port_advice
from verdictd.daemon.host.secrets.hiding import Secrets
from verdictd.daemon.host.secrets.registries import registry_settings, registry_variables
from verdictd.daemon.host.secrets.sources import copied_files, copied_secrets, machine_secrets, small_text
from verdictd.daemon.host.secrets.values import is_ordinary
from verdictd.protocol.jobs import Job
from verdictd.protocol.review.results import PinnedCommit

_BIN_FOLDER = re.compile(r"""(?<![^\s"'=;&|(])(/[^\s"':;&|]*/bin)[/:]""")


class Run:
    """Making one blocks, as it reads the machine's settings and toolchains. Nothing has to read them afterwards."""

    def __init__(self, job: Job, port: JobPort, home: Home, config: Config, folder: Path) -> None:
        self.job, self.port, self.store, self.home, self.config = job, port, port.store, home, config
        self.folder = folder
        """Holds all that the run makes, and is removed with it."""
        self.logged_bytes = 0
        self.programs = _programs(job)
        self.managers = toolchain_managers()
        self.registry_settings = registry_settings()
        self.certificates = certificates(clean_environment() | registry_variables(), self.registry_settings.values())
        self.import_paths = [each.import_paths(port.private_trees, self.programs) for each in ECOSYSTEMS]
        self.copied = {
            Path(place): port.content(each) for found in job.copied.values() for place, each in found.items()
        }
        self._copied_files = copied_files(self.copied)
        found = Secrets([*machine_secrets(config.review.setup_env), *copied_secrets(self._copied_files)])
        # A password such as `postgres` is no secret if the repository has that word anyway.
        self.secrets = Secrets(
            each
            for each in found
            if not (is_ordinary(each.value.decode()) and self.store.holds(job.pin.base, each.value))
        )

    def log(self, output: bytes) -> None:
        self.logged_bytes += len(output)
        self.port.on_output(output)

    def port_advice(self, settings: Iterable[str] = ()) -> str:
        """Explains a failure that may be for want of a local proxy, registry or model."""
        known = [*settings, *(clean_environment() | registry_variables() | self.registry_settings).values()]
        return "" if self.config.sandbox == "off" else port_advice(known, self.config.host_ports)

    def secrets_in(self, pin: PinnedCommit) -> list[str]:
        """Name the sources of the keys, and the whole files of `copy`, that this work brings into the repository."""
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


def _programs(job: Job) -> list[Path]:
    """Lists the `bin` folders that the person's commands name, and the policy's PATH. No agent adds to these."""
    policy = job.policy.review
    commands = (*policy.setup, *policy.checks, *policy.services, *(job.checks if job.checks_by_person else ()))
    named = [folder for command in commands for folder in _BIN_FOLDER.findall(command)]
    return [Path(folder) for folder in (*named, *policy.env.get("PATH", "").split(os.pathsep)) if folder[:1] == "/"]
