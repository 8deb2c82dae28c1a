"""The gate: setup and checks, with no model and no tokens."""

from collections.abc import Callable

from msgspec.structs import replace

from verdictd.daemon.review.checkout import Checkout, Run
from verdictd.protocol.review import CheckRun, Flag, Gate, Stage

_CANNOT_START = (126, 127)


async def run_gate(run: Run, work: Checkout, on_stage: Callable[[Stage], None]) -> Gate:
    policy, base = run.job.policy.review, _Base(run)
    on_stage("setup")
    runs = await _set_up(run, work)
    if runs and not (failed := runs[-1]).is_green:
        if failed.exit_code in _CANNOT_START or await base.checkout() is None:
            return Gate(runs=tuple(runs), cannot_run=f"The setup does not work here. {_quote(failed)}")
        return Gate(runs=tuple(runs), returns=(f"The setup works on the base, but {_quote(failed)}",))

    on_stage("checks")
    returns, red_baseline, flags = [], [], []
    if run.job.pin.moved_from:
        flags.append(f"The base moved from {run.job.pin.moved_from[:12]} to upstream's {run.job.pin.base[:12]}.")
    for command in dict.fromkeys((*policy.checks, *run.job.checks)):
        check = await work.check(command, "task" if command in run.job.checks else "project")
        if check.exit_code in _CANNOT_START:
            return Gate(runs=(*runs, check), cannot_run=f"A check cannot start. {_quote(check)}")
        if not check.is_green and (check := await work.check(command, check.source)).is_green:
            check = replace(check, remark="on the second try")
            flags.append(f"`{command}` failed, and passed when it was run again.")
        runs.append(check)
        if check.is_green:
            continue
        if check.source == "project" and await base.fails(command):
            red_baseline.append(f"It fails on the base too: {_quote(check)}")
        else:
            returns.append(_quote(check))
    return Gate(
        runs=tuple(runs),
        returns=tuple(returns),
        red_baseline=tuple(red_baseline),
        flags=tuple(Flag(f"F{number}", text) for number, text in enumerate(flags, 1)),
        remarks=_remarks(run) if runs else (),
    )


class _Base:
    """The base is checked out only when a failure has to be blamed."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._checkout: Checkout | None = None
        self._is_set_up = False

    async def checkout(self) -> Checkout | None:
        """None if the setup fails there."""
        if self._checkout is None:
            self._checkout = await Checkout.create(self._run, "base", self._run.job.pin.base)
            self._is_set_up = all(step.is_green for step in await _set_up(self._run, self._checkout))
        return self._checkout if self._is_set_up else None

    async def fails(self, command: str) -> bool:
        checkout = await self.checkout()
        return checkout is None or not (await checkout.check(command, "project")).is_green


async def _set_up(run: Run, checkout: Checkout) -> list[CheckRun]:
    steps: list[CheckRun] = []
    for command in run.job.policy.review.setup:
        steps.append(await checkout.check(command, "setup"))
        if not steps[-1].is_green:
            break
    return steps


def _quote(check: CheckRun) -> str:
    return f"{check.summary}\n{check.output.strip()}".strip()


def _remarks(run: Run) -> tuple[str, ...]:
    if run.config.sandbox == "off":
        return ("The checks ran without a sandbox.",)
    return ("The checks could reach the network.",) if run.job.policy.review.network else ()
