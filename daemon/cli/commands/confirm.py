import click

from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_person
from verdictd.protocol.refusals import no_such_project


@click.command("confirm")
@click.argument("name")
@as_person
def command(cli: CliSession, name: str) -> None:
    """Confirm a project that an agent registered from elsewhere.

    From then on, every agent that reaches the project can have its folder read and its code run.
    `verdictd projects` shows the folder.

    \b
      verdictd confirm shop
    """
    known = next((each for each in cli.items("list_projects") if each["name"] == name), None)
    if known is None:
        raise no_such_project(name)
    project = cli.call("register_project", name=name, root_path=known["root_path"])
    if not cli.gave_json(project):
        say(f"Confirmed {name}: {project['root_path']}")
