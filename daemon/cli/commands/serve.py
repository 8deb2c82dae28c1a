import click

from verdictd.daemon.home import Home


@click.command("serve")
def command() -> None:
    """Run the daemon in the foreground."""
    from verdictd.daemon.serve import serve  # `--help` loads every command, and this one is heavy.

    serve(Home.from_environment())
