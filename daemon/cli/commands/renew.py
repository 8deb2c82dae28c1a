import click

from verdictd.daemon.cli.inputs import Duration
from verdictd.daemon.cli.session import CliSession, as_holder, lease_option, task_argument


@click.command("renew")
@task_argument
@click.option(
    "--for", "seconds", type=Duration(is_lease=True), help="From now. Default: as long as it was claimed for."
)
@lease_option
@as_holder
def command(cli: CliSession, task: str, seconds: int | None, lease_id: str | None) -> None:
    """Keep a task that you hold for longer.

    \b
      verdictd renew fix-login --for 2d
    """
    cli.tell(cli.call("renew_lease", task_id=cli.find(task), lease_seconds=seconds, lease_id=lease_id))
