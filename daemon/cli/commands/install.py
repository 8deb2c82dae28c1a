import click

from verdictd.daemon.home import Home


@click.command("install")
@click.option("--dry-run", is_flag=True, help="Print the files and change nothing.")
@click.option("--manager", type=click.Choice(["systemd", "launchd"]), help="By default, this system's own.")
def command(dry_run: bool, manager: str | None) -> None:
    """Run the daemon in the background, now and at every login.

    The service gets this shell's PATH, so run it again after an upgrade, or after installing an agent CLI or a
    toolchain in a new folder.

    \b
      verdictd install --dry-run
    """
    from verdictd.daemon.config import load_config  # `--help` loads every command, and these are heavy.
    from verdictd.daemon.service.managers import install, service_manager

    home, chosen = Home.from_environment(), service_manager(manager)
    if dry_run:
        for path, text in zip(chosen.paths, chosen.render(home), strict=True):
            click.echo(f"==> {path} <==\n{text}")
        return
    load_config(home.config)
    install(chosen, home)
    for line in (*(f"Wrote {path}" for path in chosen.paths), *chosen.remarks()):
        click.echo(line)
    click.echo("The service is started. Next, in a repository: verdictd init")
