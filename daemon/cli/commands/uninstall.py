import click

from verdictd.daemon.host.home import Home


@click.command("uninstall")
@click.option("--dry-run", is_flag=True, help="Name the files and change nothing.")
@click.option("--manager", type=click.Choice(["systemd", "launchd"]), help="By default, this system's own.")
def command(dry_run: bool, manager: str | None) -> None:
    """Stop the background service and remove its files. The journal and the settings stay.

    \b
      verdictd uninstall --dry-run
    """
    from verdictd.daemon.install.managers import service_manager, uninstall  # `--help` loads every command.

    chosen = service_manager(manager)
    present = [path for path in chosen.paths if path.exists()]
    if not present:
        click.echo("The service is not installed.")
        return
    if not dry_run:
        uninstall(chosen)
    for path in present:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    click.echo(f"The journal and the settings stay in {Home.from_environment().root}.")
