"""The trees on which the gate runs checks: the work, the base, and mixtures of the two. Each is made only if needed."""

import os
from collections.abc import Sequence

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.caches import FolderCache, Results, key_of
from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.ecosystems import FILE_RULES, every
from verdictd.daemon.host.files import is_direct, stamp
from verdictd.daemon.host.git.command import Git
from verdictd.protocol.review import comparison
from verdictd.protocol.review.gate_files import Changes
from verdictd.protocol.review.observation import Observation
from verdictd.protocol.review.results import CheckRun

_BASE = "base"
_TREES = {
    _BASE: "the base",
    "restored": "the work with the base's tests and runner files",
    "unfixed": "the base with the work's tests",
}
_LONG_AGO = (946_684_800, 946_684_800)


class Trees:
    """Making one blocks, as it asks git."""

    def __init__(self, run: Run, work: Checkout) -> None:
        job, policy = run.job, run.job.policy.review
        self.run, self._work = run, work
        self.commands = tuple(dict.fromkeys((*policy.checks, *job.checks)))
        self.runs_tests = any(map(FILE_RULES.may_run_tests, self.commands))
        changed = run.store.git.changed_files(job.pin.base, job.pin.commit)
        self.changes: Changes = FILE_RULES.sort_changes(changed, job.pin.subfolder, policy, self.commands)
        self.comparisons: dict[str, None] = {}
        """What ran besides the work's own checks, for the note."""
        is_needed = self.runs_tests or policy.setup or policy.keep
        entries = run.store.git.fields("ls-tree", "-r", "-z", job.pin.base) if is_needed else []
        self._base_files = {path: blob for blob, _, path in (entry.partition("\t") for entry in entries)}
        self._checkouts: dict[str, Checkout | None] = {}
        self.on_work: list[Observation] = []
        """What each check showed on the work, at its last try."""
        self.first_tries: list[Observation] = []
        self._seen: dict[tuple[str, str], Observation] = {}
        self._test_stamps: dict[str, object] = {}

        caches = run.home.caches.resolve() / job.project
        how = (job.pin.subfolder, policy.setup, policy.env, run.config.review.setup_env, run.config.sandbox)
        key = key_of(job.pin.base, how, policy.services, policy.network, policy.junit, job.copied, os.get_exec_path())
        self._results = Results(caches / "results", key)
        self._build = FolderCache(caches / "builds" / key_of(key, policy.keep, policy.checks), policy.keep)
        # What was built from a deleted file would outlive it, and a link or a submodule has no time to go by.
        self._can_build_on_the_base = bool(policy.keep) and all(
            is_direct(work.top / path) and os.path.isfile(work.top / path) for path in changed
        )
        self._packages = FolderCache(
            caches / "packages" / key_of(how, self._setup_files()), every("caches") * bool(policy.setup)
        )

    async def set_up_work(self) -> list[CheckRun]:
        # The base goes first when there is a cache to fill, since only it may.
        if self.changes.every and (self._packages.is_missing or self._build.is_missing):
            base = await self._checkout(_BASE)
            if base and self._build.is_missing:
                # Not a task's own checks: an agent may have written those.
                for command in self.run.job.policy.review.checks:
                    await self._check(_BASE, command)
                await to_thread.run_sync(self._build.fill_from, base.project_folder)
        await to_thread.run_sync(self._seed, self._work)
        if self.runs_tests:
            self._test_stamps = await to_thread.run_sync(self._stamp_tests)
        return await self._work.set_up()

    async def check_work(self, command: str) -> CheckRun:
        """Run a check on the work, and once more if it is red."""
        seen = first = await self._work.check(command, "task" if command in self.run.job.checks else "project")
        if comparison.needs_rerun(first, self.run.job.policy.review.known_failures):
            seen = await self._work.check(command, first.run.source)
        self.first_tries.append(first)
        self.on_work.append(seen)
        is_flaky = seen.is_green and not first.is_green
        return replace(seen.run, remark=f"{seen.run.remark} on the second try".strip()) if is_flaky else seen.run

    async def base_can_be_set_up(self) -> bool:
        return bool(self.changes.every) and await self._checkout(_BASE) is not None

    async def on_base(self, command: str) -> Observation | None:
        """Gives None, as the methods below do, if the setup fails on that tree."""
        if not self.changes.every:
            return self.on_work[self.commands.index(command)]
        if (_BASE, command) in self._seen:
            return self._seen[_BASE, command]
        if cached := await to_thread.run_sync(self._results.get, self._up_to(command)):
            self.comparisons[f"the base, from an earlier review: {cached.run.summary}"] = None
        return cached or await self._check(_BASE, command)

    async def with_base_tests(self, command: str) -> Observation | None:
        """The work, with its protected files as the base has them."""
        if len(self.changes.protected) == len(self.changes.every):
            return await self.on_base(command)
        return await self._check("restored", command, self.changes.protected)

    async def with_base_source(self, command: str) -> Observation | None:
        """The work's tests, with everything else as the base has it."""
        return await self._check("unfixed", command, sorted(self.changes.every.keys() - self.changes.tests))

    def rewritten_tests(self) -> list[str]:
        return [path for path, before in self._test_stamps.items() if self._stamp(path) != before]

    def _up_to(self, command: str) -> tuple[str, ...]:
        """A check may need what the earlier ones built, so its result belongs to all of them."""
        return self.commands[: self.commands.index(command) + 1]

    async def _check(self, tree: str, command: str, reverted: Sequence[str] = ()) -> Observation | None:
        checkout = await self._checkout(tree, reverted)
        if checkout is None:
            self.comparisons[f"{_TREES[tree]}: the setup fails"] = None
            return None
        for each in self._up_to(command):
            if (tree, each) not in self._seen:
                seen = self._seen[tree, each] = await checkout.check(each, "project")
                self.comparisons[f"{_TREES[tree]}: {seen.run.summary}"] = None
                if tree == _BASE and not (seen.run.exit_code is None or seen.run.cannot_start or seen.run.is_over_cap):
                    await to_thread.run_sync(self._results.put, self._up_to(each), seen)
        return self._seen[tree, command]

    async def _checkout(self, name: str, reverted: Sequence[str] = ()) -> Checkout | None:
        """The base, or the work with some paths as the base has them."""
        if name not in self._checkouts:
            commit = await to_thread.run_sync(self._mixture, name, reverted) if reverted else self.run.job.pin.base
            checkout = await Checkout.create(self.run, name, commit)
            await to_thread.run_sync(self._seed, checkout)
            is_set_up = all(step.is_green for step in await checkout.set_up())
            if is_set_up and not reverted:
                await to_thread.run_sync(self._packages.fill_from, checkout.private_home)
            self._checkouts[name] = checkout if is_set_up else None
        return self._checkouts[name]

    def _mixture(self, name: str, reverted: Sequence[str]) -> str:
        """A commit of the work with some paths as the base has them."""
        pin, store, chosen = self.run.job.pin, self.run.store, set(reverted)
        git = Git(store.path, store.git.env | {"GIT_INDEX_FILE": str(self.run.folder / f"{name}.index")})
        back = ((raw.split(), path) for raw, path in git.pairs("diff-tree", "-r", "-z", pin.commit, pin.base))
        git.text("read-tree", pin.commit)
        git.update_index([f"{raw[1]} {raw[3]}\t{path}" for raw, path in back if path in chosen], "--index-info")
        return git.text("commit-tree", "-p", pin.base, "-m", name, git.text("write-tree", "--missing-ok"))

    def _seed(self, checkout: Checkout) -> None:
        self._packages.copy_to(checkout.private_home)
        if self._can_build_on_the_base and self._build.copy_to(checkout.project_folder):
            # Build tools go by file times: a changed file must be newer than the base's build, and the rest older.
            for path in self._base_files.keys() | self.changes.every.keys():
                if is_direct(file := checkout.top / path) and file.exists():
                    os.utime(file, None if path in self.changes.every else _LONG_AGO)

    def _setup_files(self) -> list[tuple[str, str]]:
        """Give the base's files that decide what setup runs. Bases that differ in them share no packages."""
        setup, folder = self.run.job.policy.review.setup, self.run.job.pin.subfolder
        scripts = {path for command in setup for path in FILE_RULES.definitions(command, folder, self._base_files)}
        files = self._base_files.items() if setup else ()
        return [(path, blob) for path, blob in files if path in FILE_RULES.runners or path in scripts]

    def _stamp_tests(self) -> dict[str, object]:
        code = filter(FILE_RULES.code.fullmatch, (*self._base_files, *self.changes.tests))
        return {path: self._stamp(path) for path in code if path in FILE_RULES.tests}

    def _stamp(self, path: str) -> object:
        return is_direct(self._work.top / path) and stamp(self._work.top / path)
