import os
from pathlib import Path

import click

from verdictd.daemon.cli.inputs import file_option, given_text
from verdictd.daemon.cli.session import CliSession, as_holder, lease_option, task_argument
from verdictd.daemon.cli.waiting import wait_and_exit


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
def command(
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
