import click

from verdictd.daemon.cli.inputs import Duration
from verdictd.daemon.cli.session import CliSession, as_reader, task_argument
from verdictd.daemon.cli.waiting import wait_and_exit


@click.command("wait")
@task_argument
@click.option("-t", "--timeout", type=Duration(), help="Give up after this long, such as 10m.")
@as_reader
def command(cli: CliSession, task: str, timeout: int | None) -> None:
    """Wait for a task's outcome, and tell it by the exit code.

    \b
      0  verified and accepted      5  failed or dropped
      3  returned to its author     6  still open at the timeout
      4  waits for the person       7  closed without a review

    \b
      verdictd wait fix-login && git push
    """
    wait_and_exit(cli, cli.find(task), timeout)
