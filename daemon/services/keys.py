"""The keys to keep out of what callers write and read, where there is no run that knows them."""

from collections.abc import Sequence
from pathlib import Path

import anyio
from anyio import to_thread

from verdictd.daemon.host.config import Settings
from verdictd.daemon.host.files import find
from verdictd.daemon.host.secrets.hiding import Secret, Secrets
from verdictd.daemon.host.secrets.sources import copied_files, copied_secrets, machine_secrets
from verdictd.daemon.host.secrets.values import is_ordinary
from verdictd.protocol.projects.registry import Registry

_MACHINE_AGE_S_MAX = 10


class KnownKeys:
    def __init__(self, registry: Registry, settings: Settings) -> None:
        self._registry, self._settings = registry, settings
        self._machine, self._read_until = Secrets(), 0.0

    async def of(self, project: str | None) -> Secrets:
        """Most writes come through here, so the machine's settings are not read for each."""
        if anyio.current_time() > self._read_until:
            setup_env = self._settings.config.review.setup_env
            self._machine = await to_thread.run_sync(lambda: _keys(list(machine_secrets(setup_env))))
            self._read_until = anyio.current_time() + _MACHINE_AGE_S_MAX
        known, globs = self._registry.projects.get(project or ""), self._registry.policy(project).policy.review.copy
        if not (globs and known and known.is_confirmed):
            return self._machine
        return await to_thread.run_sync(self._with_copied, Path(known.root_path).resolve(), globs)

    def _with_copied(self, root: Path, globs: Sequence[str]) -> Secrets:
        copied = {path.relative_to(root): path for glob in globs for path in find(root, glob)}
        return _keys([*self._machine, *copied_secrets(copied_files(copied))])


def _keys(secrets: list[Secret]) -> Secrets:
    """A password that is a plain word would be taken out of sentences that have nothing to do with it."""
    return Secrets(each for each in secrets if each.is_key and not is_ordinary(each.value.decode()))
