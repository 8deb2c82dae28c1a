"""The gate: setup and checks, with no model and no tokens. The rules for what it sees are in protocol/comparison.py."""

from collections.abc import Callable

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.gate.trees import Trees
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.files import refuse_links
from verdictd.protocol.review import comparison
from verdictd.protocol.review.adr import replacement_flags
from verdictd.protocol.review.comparison import listed, quote
from verdictd.protocol.review.gate_files import definitions, may_run_tests
from verdictd.protocol.review.observation import CANNOT_START, Observation
from verdictd.protocol.review.results import CheckRun, Flag, Gate, Stage
from verdictd.protocol.review.tampering import CODE, tampering


async def run_gate(run: Run, work: Checkout, on_stage: Callable[[Stage], None]) -> Gate:
    trees = await to_thread.run_sync(Trees, run, work)
    on_stage("setup")
    steps = await trees.set_up_work()
    if steps and not (failed := steps[-1]).is_green:
        if failed.exit_code in CANNOT_START or not await trees.base_can_be_set_up():
            problem = " ".join(filter(None, ["The setup does not work here.", run.port_advice(), quote(failed)]))
            return Gate(runs=tuple(steps), cannot_run=problem)
        return Gate(runs=tuple(steps), returns=(f"The setup works on the base, but {quote(failed)}",))
    on_stage("checks")
    gate = await _Examination(run, work, trees, steps).result()
    refuse_links(work.project_folder)  # Reviewers are sent there next.
    return gate


class _Examination:
    def __init__(self, run: Run, work: Checkout, trees: Trees, steps: list[CheckRun]) -> None:
        self._run, self._work, self._trees, self._runs = run, work, trees, steps
        self._known_failures = run.job.policy.review.known_failures
        self._returns: list[str] = []
        self._red_baseline: list[str] = []
        self._flags: list[str] = []
        self._remarks: list[str] = []

    async def result(self) -> Gate:
        observations = []
        for command in self._trees.commands:
            seen = await self._check(command)
            if seen.cannot_start:
                return Gate(runs=tuple(self._runs), cannot_run=f"A check cannot start. {quote(seen.run)}")
            if not seen.is_green:
                await self._blame(seen)
            observations.append(seen)
        # Flags are for a reviewer, and returned work reaches none.
        if not self._returns:
            for seen in observations:
                await self._compare(seen)
            await to_thread.run_sync(self._read_the_change)
        return Gate(
            runs=tuple(self._runs),
            returns=tuple(self._returns),
            red_baseline=tuple(self._red_baseline),
            flags=tuple(Flag(f"F{number}", text) for number, text in enumerate(filter(None, self._flags), 1)),
            comparisons=tuple(self._trees.comparisons),
            remarks=(*self._conditions(), *self._remarks) if self._runs else (),
        )

    async def _check(self, command: str) -> Observation:
        seen = first = await self._work.check(command, "task" if command in self._run.job.checks else "project")
        if comparison.needs_rerun(first, self._known_failures):
            seen = await self._work.check(command, first.run.source)
            self._flags.append(comparison.flakes(first, seen, self._known_failures))
        run = seen.run
        if seen.is_green and not first.is_green:
            run = replace(run, remark=f"{run.remark} on the second try".strip())
        self._runs.append(run)
        return seen

    async def _blame(self, seen: Observation) -> None:
        if seen.run.source == "task":
            self._returns.append(comparison.red_task_check(seen))
            return
        blame = comparison.blame(seen, await self._on_base(seen), self._known_failures)
        if blame.returned:
            self._returns.append(blame.returned)
        elif blame.red_baseline:
            self._red_baseline.append(blame.red_baseline)
        else:
            self._flags.append(blame.flag)
            self._remarks.append(f"`{seen.run.command}` fails only in known failures: {listed(seen.failures)}.")

    async def _on_base(self, seen: Observation) -> Observation | None:
        return await self._trees.on_base(seen.run.command) if self._trees.changes.every else seen

    async def _compare(self, seen: Observation) -> None:
        trees, changes, command = self._trees, self._trees.changes, seen.run.command
        base = None
        if seen.tests is not None or seen.unreadable or may_run_tests(command):
            base = await self._on_base(seen)
            self._flags += comparison.lost_tests(seen, base)
            self._remarks += comparison.blind_spots(seen, base)
        if changes.protected and (seen.is_green or seen.failures):
            restored = await trees.with_base_tests(command)
            redefined = definitions(command, self._run.job.pin.subfolder, changes.protected)
            self._flags.append(
                comparison.reliance_on_edits(seen, restored, base, changes.protected)
                or comparison.redefinition(seen, restored, redefined)
            )
        adds_test_files = any(changes.every[path] == "A" for path in changes.tests)
        if base and changes.tests and comparison.has_new_tests(seen, base, adds_test_files):
            unfixed = seen if len(changes.tests) == len(changes.every) else await trees.with_base_source(command)
            self._flags.append(comparison.idle_tests(seen, base, unfixed) if unfixed else "")

    def _read_the_change(self) -> None:
        pin, changes = self._run.job.pin, self._trees.changes
        if self._trees.runs_tests and any(map(CODE.fullmatch, changes.source)):
            self._run.store.write_diff(pin.base, pin.commit, diff := self._run.folder / "gate.diff")
            with diff.open(encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
                self._flags += tampering(lines, set(changes.source))
        if rewritten := self._trees.rewritten_tests():
            self._flags.append(f"Test files were changed while the setup or the checks ran: {listed(rewritten)}.")
        if sources := self._run.secrets_in(pin):
            self._flags.append(f"The work holds the person's secrets, shown as [hidden], from: {listed(sources)}.")
        if changes.instructions:
            self._flags.append(f"The work changes instructions or settings for agents: {listed(changes.instructions)}.")
        self._flags += replacement_flags(self._run.job.adrs)
        if pin.moved_from:
            self._flags.append(f"The base moved from {pin.moved_from[:12]} to upstream's {pin.base[:12]}.")

    def _conditions(self) -> list[str]:
        run = self._run
        remarks = [
            f"`copy` names {glob}, which matches no file." for glob, found in run.ignored_files.items() if not found
        ]
        if run.config.sandbox == "off":
            remarks.append("The checks ran without a sandbox.")
        elif run.job.policy.review.network:
            remarks.append("The checks could reach the network.")
        return remarks
