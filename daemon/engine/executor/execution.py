"""One run of an executor: its workspace, its brief, and the work that it leaves."""

from anyio import to_thread
from msgspec.structs import asdict, replace

from verdictd.daemon.engine.briefs import brief_template
from verdictd.daemon.engine.executor.executors import choose_executor, run_executor
from verdictd.daemon.engine.executor.workspace import Workspace
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.files import UnsafePath, remove_tree
from verdictd.daemon.host.git.command import GitError, printable
from verdictd.daemon.host.git.intake import Intake, take_from
from verdictd.protocol.jobs import ExecutorJob
from verdictd.protocol.refusals import Refused
from verdictd.protocol.review.comparison import listed, quote
from verdictd.protocol.review.results import Pin
from verdictd.protocol.runs import CANNOT_BE_DONE, DISPUTE, ExecutorRun


async def execute(order: ExecutorJob, run: Run) -> ExecutorRun:
    job, workspace = order.job, Workspace(run)
    executor = await to_thread.run_sync(choose_executor, run.config, order.executor)
    if failed := await workspace.make(order.unlanded_commit):
        problem = " ".join(filter(None, [f"The setup fails on {job.pin.base[:12]}.", run.port_advice(), quote(failed)]))
        return ExecutorRun("crashed" if order.has_own_base else "cannot_start", problem)
    await to_thread.run_sync(workspace.hand_over)
    result = await run_executor(executor, run, workspace, await to_thread.run_sync(_brief, order), order.seconds_max)
    if result.ending != "answered":
        return result

    def pin_work(intake: Intake) -> Pin:
        tree = intake.snapshot()
        intake.require_clear(["."])
        return intake.pin(intake.with_lfs_content(job.pin.base, tree), job.pin.base, job.task_id)

    try:
        pin = await take_from(await to_thread.run_sync(workspace.take_back), run.store, pin_work)
        if not (sources := await to_thread.run_sync(run.secrets_in, pin)):
            return replace(result, pin=pin)
        problem = f"It holds a key or a private file, which must not land. That is from: {listed(sources)}."
    except (Refused, UnsafePath, GitError, OSError) as error:
        problem = printable(error.problem if isinstance(error, Refused) else str(error))
    await to_thread.run_sync(remove_tree, workspace.folder)
    return replace(result, ending="crashed", text=run.secrets.hide_text(f"Its work could not be pinned. {problem}"))


def _brief(order: ExecutorJob) -> str:
    checks = list(dict.fromkeys((*order.job.policy.review.checks, *order.job.checks)))
    values = {"checks": checks, "cannot_be_done": CANNOT_BE_DONE, "dispute": DISPUTE}
    return brief_template(__package__).render(asdict(order) | values)
