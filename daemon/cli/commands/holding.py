"""Taking a task, keeping it and handing it in."""

import os
from pathlib import Path

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.history import print_criteria, print_verdict
from verdictd.daemon.cli.inputs import Duration, file_option, given_text
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_holder, as_reader, lease_option, task_argument, task_names
from verdictd.daemon.cli.waiting import wait_and_exit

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
def claim(cli: CliSession, task: str | None, seconds: int | None, executor: str | None, workdir: str | None) -> None:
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


@click.command("renew")
@task_argument
@click.option(
    "--for", "seconds", type=Duration(is_lease=True), help="From now. Default: as long as it was claimed for."
)
@lease_option
@as_holder
def renew(cli: CliSession, task: str, seconds: int | None, lease_id: str | None) -> None:
    """Keep a task that you hold for longer.

    \b
      verdictd renew fix-login --for 2d
    """
    cli.tell(cli.call("renew_lease", task_id=cli.find(task), lease_seconds=seconds, lease_id=lease_id))


@click.command("release")
@task_argument
@click.argument("note", required=False)
@lease_option
@as_holder
def release(cli: CliSession, task: str, note: str | None, lease_id: str | None) -> None:
    """Give a task back unfinished.

    The person can also take a task away from its holder this way.

    \b
      verdictd release fix-login "The failing case is in test_expiry"
    """
    cli.tell(cli.call("release_task", task_id=cli.find(task), note=note, lease_id=lease_id))


@click.command("report")
@task_argument
@click.argument("text", required=False)
@file_option
@click.option("-w", "--wait", is_flag=True, help="Wait for the verdict, and exit as `verdictd wait` does.")
@click.option("--commit", metavar="REVISION", help="Review this commit, not the work tree.")
@click.option("--path", "paths", multiple=True, type=click.Path(), help="Review only changes here. Repeat for more.")
@click.option("--base", metavar="REVISION", help="An earlier base, if you committed before you claimed.")
@click.option("--workdir", metavar="FOLDER", help="Your git work tree, if not the current folder.")
@click.option("--dispute", metavar="WHY", help="A check or a finding is wrong: ask the person.")
@lease_option
@as_holder
def report_(
    cli: CliSession,
    task: str,
    text: str | None,
    file: Path | None,
    wait: bool,
    paths: tuple[str, ...],
    **rest: str | None,
) -> None:
    """Hand in the work of a task that you hold.

    TEXT says what you changed and what you ran. The work tree is pinned, uncommitted files included, then checked
    and reviewed. It is not done until it is accepted.

    \b
      verdictd report fix-login "Expired tokens give 401. pytest passes." --wait
      verdictd report fix-login -f notes.md --commit HEAD
    """
    if not (report := given_text(text, file)):
        raise click.UsageError("Say what you did, as TEXT or with --file.")
    absolute = [os.path.abspath(path) for path in paths]
    reported = cli.call("submit_report", task_id=cli.find(task), report=report, paths=absolute, **rest)
    if wait:
        wait_and_exit(cli, reported["task_id"], None)
    cli.tell(reported)


@click.command("wait")
@task_argument
@click.option("-t", "--timeout", type=Duration(), help="Give up after this long, such as 10m.")
@as_reader
def wait(cli: CliSession, task: str, timeout: int | None) -> None:
    """Wait for a task's outcome, and tell it by the exit code.

    \b
      0  verified and accepted      5  failed or dropped
      3  returned to its author     6  still open at the timeout
      4  waits for the person       7  closed without a review

    \b
      verdictd wait fix-login && git push
    """
    wait_and_exit(cli, cli.find(task), timeout)
