"""Running the gate: the setup and the checks on the work, and then the probes."""

from anyio import to_thread

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.gate.probes import FOR_EVERY_WORK, FOR_REVIEWERS
from verdictd.daemon.engine.gate.trees import Trees
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.files import refuse_links
from verdictd.protocol.review.comparison import quote
from verdictd.protocol.review.results import Gate


async def run_gate(run: Run, work: Checkout) -> Gate:
    trees = await to_thread.run_sync(Trees, run, work)
    run.port.on_stage("setup")
    runs = await trees.set_up_work()
    if runs and not (failed := runs[-1]).is_green:
        if failed.cannot_start or not await trees.base_can_be_set_up():
            problem = " ".join(filter(None, ["The setup does not work here.", run.port_advice(), quote(failed)]))
            return Gate(runs=tuple(runs), cannot_run=problem)
        return Gate(runs=tuple(runs), returns=(f"The setup works on the base, but {quote(failed)}",))
    run.port.on_stage("checks")
    for command in trees.commands:
        runs.append(await trees.check_work(command))
        if runs[-1].cannot_start:
            return Gate(runs=tuple(runs), cannot_run=f"A check cannot start. {quote(runs[-1])}")
    findings = [each for probe in FOR_EVERY_WORK async for each in probe(trees) if each.text]
    if not any(each.effect == "return" for each in findings):
        findings += [each for probe in FOR_REVIEWERS async for each in probe(trees) if each.text]
    refuse_links(work.project_folder)  # Reviewers are sent there next.
    return Gate.of(runs, findings, trees.comparisons)
