import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.history import print_criteria, print_verdict
from verdictd.daemon.cli.inputs import Duration
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_holder, task_names

# Nothing stays connected to renew a lease, so it has to cover the work.
_PERSON_LEASE_S = 24 * 3600
_AGENT_LEASE_S = 3600


@click.command("claim")
@click.argument("task", required=False, shell_complete=task_names)
@click.option(
    "--for", "seconds", type=Duration(is_lease=True), help="Hold it this long. Default: 1d, or 1h for an agent."
)
@click.option("--executor", metavar="NAME", help="Who does the work, for the statistics.")
@click.option("--workdir", metavar="FOLDER", help="Your git work tree, if not the current folder.")
@as_holder
def command(cli: CliSession, task: str | None, seconds: int | None, executor: str | None, workdir: str | None) -> None:
    """Take a task, before you edit.

    Without TASK, it takes the best ready task that is offered to agents.

    \b
      verdictd claim
      verdictd claim fix-login --for 3d
    """
    if seconds is None:
        seconds = _PERSON_LEASE_S if cli.is_person else _AGENT_LEASE_S
    lease = {"lease_seconds": seconds, "auto_renew": False, "workdir": workdir}
    if task:
        taken = cli.call("delegate", task_id=cli.find(task), executor=executor or cli.caller_name, **lease)
    else:
        taken = cli.call("claim_task", project=cli.required_project(), executor=executor, **lease)
    # After a return, the findings are part of the job.
    verdict = cli.call("wait_for_task", task_id=taken["task_id"], timeout_s=0)["verdict"] if taken["returns"] else None
    criteria = cli.task_in_full(taken["task_id"])["task"]
    cli.tell(taken | {"task_text": criteria["task_text"], "checks": criteria["checks"], "verdict": verdict}, [])
    if cli.as_json:
        return
    screen.heading(screen.one_line(taken["title"]))
    print_criteria(criteria)
    if verdict:
        print_verdict(verdict)
    if "warning" in taken:
        say()
        screen.prose(taken["warning"], "warning")
    say()
    proof = "" if cli.is_person else f" --lease-id {taken['lease_id']}"
    name = cli.typed(taken["task_id"])
    screen.hints(
        (f'report {name} "WHAT YOU DID" --wait{proof}', "hand in the work"),
        (f'fail {name} "REASON"{proof}', "if it cannot be done"),
    )
