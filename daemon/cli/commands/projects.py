import click

from verdictd.daemon.cli.screen import is_terminal, say, table
from verdictd.daemon.cli.session import CliSession, as_reader
from verdictd.daemon.wording.events import Span


@click.command("projects")
@as_reader
def command(cli: CliSession) -> None:
    """List the registered projects.

    \b
      verdictd projects
    """
    projects = list(cli.items("list_projects"))
    if cli.gave_json({"items": projects}):
        return
    if projects:
        table(["PROJECT", "ROOT"], [[Span(each["name"], "command"), each["root_path"]] for each in projects])
        if waiting := [each["name"] for each in projects if not each["is_confirmed"]]:
            say(Span(f"Not confirmed: {', '.join(waiting)}. See `verdictd confirm --help`.", "warning"), err=True)
    elif is_terminal():
        say("No projects yet. Run `verdictd init` in a repository.")
