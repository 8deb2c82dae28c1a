import sys

import click

from verdictd.daemon.host.home import Home


@click.command("export")
@click.option("--since", type=click.IntRange(min=0), default=0, metavar="SEQ", help="Only the events after this one.")
@click.option("--follow", is_flag=True, help="Go on writing events as they are committed.")
def command(since: int, follow: bool) -> None:
    """Write the journal to standard output as JSON Lines.

    \b
      verdictd export > journal.jsonl
      verdictd export --since 1200 --follow
    """
    from verdictd.daemon.transfer.export import export

    try:
        export(Home.from_environment(), sys.stdout.buffer, since, follow=follow)
    except BrokenPipeError:
        raise  # click ends quietly.
    except OSError as error:
        raise click.ClickException(f"The export is incomplete: {error.strerror}.") from None
