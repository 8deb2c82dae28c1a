"""A new user's first commands."""

from pathlib import Path

import click
from click.shell_completion import get_completion_class

from verdictd.daemon.cli.screen import is_terminal, say, table
from verdictd.daemon.cli.session import CliSession, as_reader
from verdictd.daemon.wording.events import Span
lazy from verdictd.daemon.cli.walkthrough import Walkthrough
lazy from verdictd.daemon.demo.play import play


@click.command("init")
@click.argument(
    "folder", required=False, type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
@click.option("--name", help="The project's name. By default, its folder's.")
@click.option("--setup", multiple=True, metavar="COMMAND", help="In place of the proposed setup. Can be repeated.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="In place of the proposed ones. Repeatable.")
@click.option("--reviewer", "reviewers", multiple=True, metavar="NAME", help="In place of `auto`. Several are a panel.")
@click.option("--yes", "-y", is_flag=True, help="Take every offer without asking. A script also needs VERDICTD_TOKEN.")
def init(folder: Path | None, name: str | None, yes: bool, **given: tuple[str, ...]) -> None:
    """Set this repository up: its checks, its reviewer and your agent CLIs.

    It proves the checks on HEAD in the sandbox, and asks before it changes any file. Run it again at any time.
    FOLDER is for a project that is one part of a repository.

    \b
      verdictd init
      verdictd init --setup 'npm ci' --check 'npm run lint' --check 'npm test'
      verdictd init --yes
    """
    Walkthrough(takes_all=yes).run(folder, name, {key: list(value) for key, value in given.items() if value})


@click.command("projects")
@as_reader
def projects(cli: CliSession) -> None:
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


@click.command("demo")
@click.option("--reviewer", default="checks", metavar="NAME", help="Use this agent as the reviewer. It spends tokens.")
def demo(reviewer: str) -> None:
    """Play three tasks against a real daemon in a temporary home."""
    play(reviewer)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and task names.

    \b
      eval "$(verdictd completion bash)"     # in ~/.bashrc
      eval "$(verdictd completion zsh)"      # in ~/.zshrc, after compinit
      verdictd completion fish | source      # in config.fish
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(ctx.find_root().command, {}, "verdictd", "_VERDICTD_COMPLETE").source())
