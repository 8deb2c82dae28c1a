import click

from verdictd.daemon.cli.autopilot import switch
from verdictd.daemon.cli.session import CliSession, all_option, as_person


@click.command("pause")
@all_option
@as_person
def command(cli: CliSession, everywhere: bool) -> None:
    """Have autopilot start no more executors.

    Those that are running finish, and their work is reviewed and lands. `verdictd release TASK` ends one now.

    \b
      verdictd pause
      verdictd pause --all
    """
    switch(cli, "pause_dispatch", everywhere)
