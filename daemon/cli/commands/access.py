"""Signing in, and letting agents into a project."""

lazy from datetime import UTC, datetime

import click
lazy from msgspec.structs import replace

from verdictd.daemon.cli.connecting import connect, given_token
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_person
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home, SetupError
from verdictd.protocol.refusals import no_such_project
lazy from verdictd.daemon.cli.prompt import ask_new_passphrase, why_nobody_can_be_asked
lazy from verdictd.daemon.cli.signing_in import become_person
lazy from verdictd.daemon.services.passphrase import save_passphrase
lazy from verdictd.daemon.transfer.checked import appending
lazy from verdictd.protocol.events import Record
lazy from verdictd.protocol.identity import PERSON, Origin
lazy from verdictd.protocol.ids import GENERAL


@click.command("login")
@click.option("--reset", is_flag=True, help="Choose a new passphrase without the old one. Stop the daemon first.")
def login(reset: bool) -> None:
    """Sign this terminal in as the person.

    It lasts as long as this shell, and no program that you start from it inherits it. The first time, you choose the
    passphrase, and user.token stops working. A reset signs every terminal out, and shows in the inbox for a week.

    \b
      verdictd login
    """
    if reset:
        _reset(Home.from_environment())
        return
    if given_token():
        raise SetupError("VERDICTD_TOKEN is set, and decides who you are here. Unset it to sign in.")
    with connect() as client:
        if not become_person(client, "verdictd login", may_choose=True):
            say("This shell is signed in already.")


def _reset(home: Home) -> None:
    if obstacle := why_nobody_can_be_asked():
        raise SetupError(f"Only the person can reset the passphrase, and {obstacle}.")
    with appending(home, "The passphrase was not reset.") as journal:
        event = save_passphrase(home.passphrase_hash, ask_new_passphrase(), is_reset=True)
        journal.add(replace(Record.of(event, Origin(PERSON, "cli"), datetime.now(UTC), GENERAL), seq=journal.seq + 1))
    home.user_token.unlink(missing_ok=True)
    say("The passphrase is reset, and every terminal is signed out. Start the daemon, then run `verdictd login`.")


@click.command("logout")
def logout() -> None:
    """Sign this terminal out, as before you let an agent type in it.

    \b
      verdictd logout
    """
    with Client(Home.from_environment()) as client:
        say(
            "This shell is signed out." if client.call("sign_out")["was_signed_in"] else "This shell was not signed in."
        )


@click.command("confirm")
@click.argument("name")
@as_person
def confirm(cli: CliSession, name: str) -> None:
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
