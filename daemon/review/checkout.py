"""A fresh checkout of one commit, and running commands in it, confined."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from anyio import to_thread

from verdictd.daemon.config import Config
from verdictd.daemon.home import Home
from verdictd.daemon.review.process import Child, Tail, clean_environment, run_child
from verdictd.daemon.review.sandbox import Confinement, confine
from verdictd.daemon.review.store import Store
from verdictd.protocol.review import CheckRun, ReviewJob

_OUTPUT_KEPT_BYTES = 4000
_LOGGED_BYTES_MAX = 1024 * 1024


@dataclass(frozen=True)
class Run:
    """What the parts of one review share."""

    job: ReviewJob
    home: Home
    config: Config
    folder: Path
    """Holds all that the review makes, and is removed with it."""
    log: BinaryIO

    @property
    def store(self) -> Store:
        return Store(self.home, self.job.project)


class Checkout:
    def __init__(self, run: Run, name: str) -> None:
        self._run = run
        self.folder = run.folder / name
        self.top = self.folder / "checkout"
        self.project_folder = self.top / run.job.pin.subfolder

    @classmethod
    async def create(cls, run: Run, name: str, commit: str) -> "Checkout":
        checkout = cls(run, name)
        await to_thread.run_sync(run.store.check_out, commit, run.job.pin.base, checkout.top)
        for folder in (checkout.folder / "home", checkout.folder / "tmp", checkout.project_folder):
            folder.mkdir(parents=True, exist_ok=True)
        return checkout

    async def run_command(self, command: str, on_output: Callable[[bytes], None]) -> int | None:
        """Run it as a check would run: confined, with the policy's `env` and `services`. None at the time limit."""
        return await self._execute(command, on_output, is_setup=False)

    async def check(self, command: str, source: Literal["setup", "project", "task"]) -> CheckRun:
        output, started = Tail(_OUTPUT_KEPT_BYTES), time.monotonic()
        exit_code = await self._execute(command, output.write, is_setup=source == "setup")
        seconds = round(time.monotonic() - started, 2)
        return CheckRun(command=command, source=source, exit_code=exit_code, seconds=seconds, output=output.text)

    async def _execute(self, command: str, on_output: Callable[[bytes], None], *, is_setup: bool) -> int | None:
        run = self._run
        env = self._environment(run.config.review.setup_env if is_setup else ())
        run.log.write(f"\n$ {command}  # {self.folder.name}\n".encode())
        log_end = run.log.tell() + _LOGGED_BYTES_MAX

        def take(chunk: bytes) -> None:
            on_output(chunk)
            if run.log.tell() < log_end:
                run.log.write(chunk)

        return await run_child(self._child(command, env, is_setup or run.job.policy.review.network), take)

    def _environment(self, passed: tuple[str, ...]) -> dict[str, str]:
        private = {"HOME": str(self.folder / "home"), "TMPDIR": str(self.folder / "tmp"), "CI": "true"}
        return clean_environment(passed) | private | self._run.job.policy.review.env

    def _child(self, command: str, env: Mapping[str, str], network: bool) -> Child:
        run, argv = self._run, ["/bin/sh", "-c", command]
        is_confined = run.config.sandbox != "off"
        if is_confined:
            home = run.home
            confinement = Confinement(
                cwd=self.project_folder,
                writable=[self.folder],
                readable=[run.store.path / "objects"],
                hidden=[home.root, home.socket, home.journal, Path(run.job.pin.workdir), Path(run.job.root_path)],
                temp=self.folder / "tmp",
                network=network,
            )
            argv = confine(argv, confinement)
        timeout_s = run.config.review.check_timeout_s
        return Child(argv, self.project_folder, env, run.folder, timeout_s, is_confined=is_confined)
