from pathlib import Path

import click


@click.command("init")
@click.argument(
    "folder", required=False, type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
@click.option("--name", help="The project's name. By default, its folder's.")
@click.option("--setup", multiple=True, metavar="COMMAND", help="In place of the proposed setup. Can be repeated.")
@click.option("--check", multiple=True, metavar="COMMAND", help="In place of the proposed checks. Can be repeated.")
@click.option("--reviewer", multiple=True, metavar="NAME", help="In place of `auto`. Several make a panel.")
@click.option("--yes", "-y", is_flag=True, help="Take every offer without asking. A script also needs VERDICTD_TOKEN.")
def command(
    folder: Path | None,
    name: str | None,
    setup: tuple[str, ...],
    check: tuple[str, ...],
    reviewer: tuple[str, ...],
    yes: bool,
) -> None:
    """Set this repository up: its checks, its reviewer and your agent CLIs.

    It proves the checks on HEAD in the sandbox, and asks before it changes any file. Run it again at any time.
    FOLDER is for a project that is one part of a repository.

    \b
      verdictd init
      verdictd init --setup 'npm ci' --check 'npm run lint' --check 'npm test'
      verdictd init --yes
    """
    from verdictd.daemon.cli.walkthrough import Walkthrough  # `--help` loads every command, and this one is heavy.

    given = {"setup": setup, "checks": check, "reviewers": reviewer}
    Walkthrough(takes_all=yes).run(folder, name, {key: list(value) for key, value in given.items() if value})
