import click


@click.command("demo")
@click.option("--reviewer", default="checks", metavar="NAME", help="Use this agent as the reviewer. It spends tokens.")
def command(reviewer: str) -> None:
    """Play three tasks against a real daemon in a temporary home."""
    from verdictd.daemon.demo.play import play  # `--help` loads every command, and this one is heavy.

    play(reviewer)
