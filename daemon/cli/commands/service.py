"""Installing the daemon, and finding what is wrong with it."""

import shutil
import sys
import time

import click
lazy import msgspec

from verdictd.daemon.cli.connecting import connect, given_token
from verdictd.daemon.cli.screen import print_json
from verdictd.daemon.cli.wording import show_finding
from verdictd.daemon.host.home import Home, SetupError
from verdictd.protocol.refusals import Refused
lazy from verdictd.daemon.cli.prompt import why_nobody_can_be_asked
lazy from verdictd.daemon.cli.signing_in import become_person
lazy from verdictd.daemon.doctor.findings import findings_without_daemon
lazy from verdictd.daemon.host.agents import AGENT_CLIS
lazy from verdictd.daemon.host.config import load_config
lazy from verdictd.daemon.host.ecosystems import every
lazy from verdictd.daemon.install.managers import install, service_manager, uninstall

_START_S_MAX = 20
_ANSWER_S_MAX = 180


@click.command("install")
@click.option("--dry-run", is_flag=True, help="Print the files and change nothing.")
@click.option("--manager", type=click.Choice(["systemd", "launchd"]), help="By default, this system's own.")
def install_(dry_run: bool, manager: str | None) -> None:
    """Run the daemon in the background, now and at every login.

    The service gets this shell's PATH, so run it again after an upgrade, or after installing an agent CLI or a
    toolchain in a new folder.

    \b
      verdictd install --dry-run
    """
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
    if why_nobody_can_be_asked() or given_token():
        click.echo(f"Until you run `verdictd login`, whoever can read {home.user_token} can act as you.")
        return
    # launchd returns before the daemon listens, and nothing tells when it does.
    deadline = time.monotonic() + _START_S_MAX
    while not home.is_listening() and time.monotonic() < deadline:
        time.sleep(0.05)
    with connect() as client:
        become_person(client, "verdictd install", may_choose=True)


@click.command("uninstall")
@click.option("--dry-run", is_flag=True, help="Name the files and change nothing.")
@click.option("--manager", type=click.Choice(["systemd", "launchd"]), help="By default, this system's own.")
def uninstall_(dry_run: bool, manager: str | None) -> None:
    """Stop the background service and remove its files. The journal and the settings stay.

    \b
      verdictd uninstall --dry-run
    """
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


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(as_json: bool) -> None:
    """Check what the daemon depends on, and say how to fix each problem.

    The probes run inside the daemon, so they see its PATH and logins. They spend no tokens. Exit 1 means a problem.

    \b
      verdictd doctor
    """
    try:
        with connect() as client:
            client.limit_waiting(_ANSWER_S_MAX)
            findings = client.call("doctor", programs=list(filter(shutil.which, [*AGENT_CLIS, *every("programs")])))[
                "findings"
            ]
    except Refused as refusal:
        findings = [
            {"about": "daemon", "state": "problem", "detail": "It refuses this client.", "fix": refusal.message}
        ]
    except SetupError as error:
        findings = msgspec.to_builtins(findings_without_daemon(Home.from_environment(), str(error)))
    if as_json:
        print_json({"findings": findings})
    else:
        for finding in findings:
            show_finding(finding)
    sys.exit(any(finding["state"] == "problem" for finding in findings))
