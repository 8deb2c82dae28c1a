"""A fresh checkout of one commit, and running commands in it, confined."""

import dataclasses
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.junit import Unreadable, read_results
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.ecosystems import merged, printed_count
from verdictd.daemon.host.files import UnsafePath, copy_new, find, refuse_links, stamp
from verdictd.daemon.host.git.command import printable
from verdictd.daemon.host.sandbox.caps import Caps, OverCap
from verdictd.daemon.host.sandbox.confinement import Confinement
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.sandbox.process import Child, run_child
from verdictd.daemon.host.sandbox.services import with_services
from verdictd.daemon.host.secrets.hiding import HidingEnds, Secrets
from verdictd.daemon.host.secrets.registries import registry_variables
from verdictd.daemon.host.tail import Tail
from verdictd.protocol.review.observation import Observation, observed
from verdictd.protocol.review.results import CheckRun

_Source = Literal["setup", "project", "task"]
_OUTPUT_KEPT_CHARS = 4000
_OUTPUT_COUNTED_BYTES = 1024 * 1024
_KILLED = 137
_LOGGED_BYTES_MAX = 1024 * 1024
_LOG_BYTES_MAX = 8 * 1024 * 1024


class Checkout:
    def __init__(self, run: Run, name: str, parent: Path | None = None) -> None:
        self._run = run
        self.folder = (parent or run.folder) / name
        """One mount in the sandbox, so that package managers can make hard links from HOME into the checkout."""
        self.top = self.folder / "checkout"
        self.project_folder = self.top / run.job.pin.subfolder
        self.private_home = self.folder / "home"
        self._slash_tmp = self.folder.with_suffix(".tmp")

    @classmethod
    async def create(cls, run: Run, name: str, commit: str, parent: Path | None = None) -> Checkout:
        checkout = cls(run, name, parent)
        await to_thread.run_sync(checkout._make, commit)
        return checkout

    def _make(self, commit: str) -> None:
        run = self._run
        run.store.check_out(commit, run.job.pin.base, self.top, run.port.content if run.job.uses_lfs else None)
        refuse_links(self.project_folder)
        for folder in (self.private_home, self.folder / "tmp", self._slash_tmp, self.project_folder):
            folder.mkdir(parents=True, exist_ok=True)
        for name, text in run.registry_settings.items():
            (self.private_home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.private_home / name).write_text(text, encoding="utf-8")

    async def set_up(self) -> list[CheckRun]:
        """Bring the files of `copy`, and run `setup` until a step fails."""
        await to_thread.run_sync(self._bring_ignored_files)
        steps: list[CheckRun] = []
        for command in self._run.job.policy.review.setup:
            step, _ = await self._timed(command, "setup", {})
            if not (step.is_green or step.is_over_cap):
                step, _ = await self._timed(command, "setup", {})
                step = replace(step, remark=step.remark or "on the second try")
            steps.append(step)
            if not step.is_green:
                break
        return steps

    async def check(self, command: str, source: _Source) -> Observation:
        report = self._new_report()
        before = await to_thread.run_sync(self._reports, report)
        run, output = await self._timed(command, source, {"VERDICTD_JUNIT": str(report)})

        def observe() -> Observation:
            if run.is_over_cap:
                return Observation(run)  # What it wrote until then must not excuse it.
            # A file that was there before the check is committed or stale, and says nothing about this run.
            written = {path: each[0] for path, each in self._reports(report).items() if before.get(path) != each}
            try:
                tests = read_results(written, self._clean) if written else None
            except Unreadable as error:
                return Observation(run, None, printed_count(output), str(error))
            return observed(run, tests, printed_count(output))

        return await to_thread.run_sync(observe)

    async def run_command(self, command: str, on_output: Callable[[bytes], None]) -> int | None:
        """Run it as a check would run: confined, with the policy's `env` and `services`. None at the time limit."""
        return await self._execute(command, on_output, {"VERDICTD_JUNIT": str(self._new_report())}, is_setup=False)

    def _bring_ignored_files(self) -> None:
        for place, source in self._run.copied.items():
            copy_new(source, self.project_folder / place)

    def _new_report(self) -> Path:
        return self.folder / "tmp" / f"junit-{os.urandom(6).hex()}.xml"

    def _reports(self, report: Path) -> dict[Path, tuple[str, object]]:
        """Find each result file, with its stamp and the prefix for its tests' ids, which tells packages apart."""
        reports = dict.fromkeys(find(report.parent, report.name), "")
        for glob in self._run.job.policy.review.junit:
            for path in find(self.project_folder, glob):
                folder = os.path.dirname(path.relative_to(self.project_folder))
                reports[path] = f"{folder}::" if folder and "*" in os.path.dirname(glob) else ""
        return {path: (prefix, stamp(path)) for path, prefix in reports.items()}

    @cached_property
    def _keys(self) -> Secrets:
        return self._run.secrets.keys

    def _clean(self, text: str) -> str:
        """Take out keys, and the paths that differ from one checkout to the next."""
        text = text.replace(f"{self.project_folder}/", "").replace(str(self.project_folder), ".")
        return self._keys.hide_text(printable(text))

    async def _timed(self, command: str, source: _Source, env: Mapping[str, str]) -> tuple[CheckRun, str]:
        tail, started = Tail(_OUTPUT_COUNTED_BYTES), time.monotonic()
        try:
            exit_code, cap = await self._execute(command, tail.write, env, is_setup=source == "setup"), ""
        except OverCap as passed:
            exit_code, cap = _KILLED, str(passed)
        seconds, output = round(time.monotonic() - started, 2), self._clean(tail.text)
        kept = output[-_OUTPUT_KEPT_CHARS:]
        ended = CheckRun(command=command, source=source, exit_code=exit_code, seconds=seconds, output=kept)
        return replace(ended, remark=cap, is_over_cap=bool(cap)), output

    async def _execute(
        self, command: str, on_output: Callable[[bytes], None], env: Mapping[str, str], *, is_setup: bool
    ) -> int | None:
        run, policy = self._run, self._run.job.policy.review
        run.log(f"\n$ {command}  # {self.folder.name}\n".encode())
        log_end = min(run.logged_bytes + _LOGGED_BYTES_MAX, _LOG_BYTES_MAX)

        def take(chunk: bytes) -> None:
            on_output(chunk)
            if run.logged_bytes < log_end:
                run.log(chunk)

        script = command if is_setup else with_services(policy.services, command)
        network, passed = is_setup or policy.network, self._run.config.review.setup_env if is_setup else ()
        output = HidingEnds(self._run.secrets, take, max(_LOGGED_BYTES_MAX, _OUTPUT_COUNTED_BYTES))
        try:
            env = self.environment(passed, network=network) | dict(env)
            child = self.child(["/bin/sh", "-c", script], env, network=network, is_check=not is_setup)
            return await run_child(child, output.write)
        except UnsafePath as error:
            take(os.fsencode(str(error)))
            return 126
        except OverCap as passed_cap:
            output.write(f"\nverdictd: {passed_cap}\n".encode())
            raise
        finally:
            output.close()

    def environment(self, passed: Sequence[str] = (), *, network: bool) -> dict[str, str]:
        config = self._run.config
        env = registry_variables() | clean_environment(passed)
        if not (network or config.sandbox == "off"):
            # A proxy is out of reach, would swallow requests to the check's own servers, and may hold a password.
            env = {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}
        env |= self._run.managers | {"HOME": str(self.private_home), "TMPDIR": str(self.folder / "tmp"), "CI": "true"}
        env |= ({} if config.sandbox == "off" else merged("sandbox_env")) | self._run.job.policy.review.env
        for name, folders in (each for paths in self._run.import_paths for each in paths.items() if each[1]):
            env[name] = os.pathsep.join(filter(None, [env.get(name), *(str(self.top / each) for each in folders)]))
        return env

    def child(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        network: bool,
        is_check: bool = False,
        readable: Sequence[Path] | None = None,
        writable: Sequence[Path] = (),
    ) -> Child:
        """Confine a program to this checkout. `readable` takes the place of the store's objects."""
        run = self._run
        refuse_links(self.project_folder)
        child = Child(argv, self.project_folder, env, run.config.review.check_timeout_s)
        if run.config.sandbox == "off":
            return child
        confinement = Confinement(
            cwd=self.project_folder,
            writable=[self.folder, *writable],
            readable=[*(readable or [run.store.path / "objects"]), *run.certificates],
            hidden=[run.home.root, run.home.socket, run.home.journal, *run.port.private_trees],
            home=self.private_home,
            temp=self._slash_tmp,
            caps=Caps.of(run.config.caps, self.folder),
            network=network,
            host_ports=run.config.host_ports,
            is_check=is_check,
            programs=run.programs,
        )
        return dataclasses.replace(child, confinement=confinement)
