import click

from verdictd.daemon.cli.autopilot import switch
from verdictd.daemon.cli.session import CliSession, all_option, as_person


@click.command("resume")
@all_option
@as_person
def command(cli: CliSession, everywhere: bool) -> None:
    """Have autopilot go on after a pause.

    If it paused because the day's budget was spent, that budget is granted again.

    \b
      verdictd resume
    """
    switch(cli, "resume_dispatch", everywhere)
