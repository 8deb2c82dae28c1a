import time

import click

from verdictd.daemon.host.home import Home

_START_S_MAX = 20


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
    from verdictd.daemon.host.config import load_config  # `--help` loads every command, and these are heavy.
    from verdictd.daemon.install.managers import install, service_manager

    home, chosen = Home.from_environment(), service_manager(manager)
    if dry_run:
        for path, text in zip(chosen.paths, chosen.render(home), strict=True):
            click.echo(f"==> {path} <==\n{text}")
        return
    load_config(home.config)
    install(chosen, home)
    for line in (*(f"Wrote {path}" for path in chosen.paths), *chosen.remarks()):
        click.echo(line)
    click.echo("The service is started.")
    if not home.passphrase_hash.exists():
        _choose_passphrase(home)
    click.echo("Next, in a repository: verdictd init")


def _choose_passphrase(home: Home) -> None:
    from verdictd.daemon.cli.connecting import connect, given_token
    from verdictd.daemon.cli.prompt import why_nobody_can_be_asked
    from verdictd.daemon.cli.signing_in import become_person

    if why_nobody_can_be_asked() or given_token():
        click.echo(f"Until you run `verdictd login`, whoever can read {home.user_token} can act as you.")
        return
    # launchd returns before the daemon listens, and nothing tells when it does.
    deadline = time.monotonic() + _START_S_MAX
    while not home.is_listening() and time.monotonic() < deadline:
        time.sleep(0.05)
    with connect() as client:
        become_person(client, "verdictd install", may_choose=True)
