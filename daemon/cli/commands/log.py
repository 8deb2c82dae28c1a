import click

from verdictd.daemon.cli.following import Log
from verdictd.daemon.cli.session import CliSession, all_option, as_reader, task_names
from verdictd.daemon.wording.events import Json


@click.command("log")
@click.option("-f", "--follow", is_flag=True, help="Keep printing, also what running checks print. Ctrl-C ends it.")
@click.option(
    "-t", "--task", metavar="TASK", shell_complete=task_names, help="Only this task, with its checks' output."
)
@click.option(
    "-n", "--limit", type=click.IntRange(0, 10_000), default=40, metavar="N", help="Start N events back (40)."
)
@all_option
@as_reader
def command(cli: CliSession, follow: bool, task: str | None, limit: int, everywhere: bool) -> None:
    """Print what has happened, or follow it live.

    With --json it prints one object a line, lease renewals and other bookkeeping included.

    \b
      verdictd log -f
      verdictd log -f --task fix-login
    """
    task_id = cli.find(task) if task else None
    scope: Json = {"task_id": task_id, "project": None if everywhere or task_id else cli.project}
    log = Log(cli, scope, back=limit)
    log.catch_up()
    if task_id:
        log.watch(task_id)
    elif follow:
        for reviewed in cli.items("list_tasks", project=scope["project"], accept_state="reviewing"):
            log.watch(reviewed["task_id"])
    log.print_output()
    while follow:
        log.wait_and_print()
