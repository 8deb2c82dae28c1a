import click

from verdictd.daemon.cli.connecting import connect, given_token
from verdictd.daemon.cli.screen import say
from verdictd.daemon.host.home import Home, SetupError


@click.command("login")
@click.option("--reset", is_flag=True, help="Choose a new passphrase without the old one. Stop the daemon first.")
def command(reset: bool) -> None:
    """Sign this terminal in as the person.

    It lasts as long as this shell, and no program that you start from it inherits it. The first time, you choose the
    passphrase, and user.token stops working. A reset signs every terminal out, and shows in the inbox for a week.

    \b
      verdictd login
    """
    from verdictd.daemon.cli.signing_in import become_person  # `--help` loads every command.

    if reset:
        _reset(Home.from_environment())
        return
    if given_token():
        raise SetupError("VERDICTD_TOKEN is set, and decides who you are here. Unset it to sign in.")
    with connect() as client:
        if not become_person(client, "verdictd login", may_choose=True):
            say("This shell is signed in already.")


def _reset(home: Home) -> None:
    from datetime import UTC, datetime

    from verdictd.daemon.cli.prompt import ask_new_passphrase, why_nobody_can_be_asked
    from verdictd.daemon.services.passphrase import save_passphrase
    from verdictd.daemon.transfer.checked import appending
    from verdictd.protocol.events import Record
    from verdictd.protocol.identity import PERSON
    from verdictd.protocol.ids import GENERAL

    if obstacle := why_nobody_can_be_asked():
        raise SetupError(f"Only the person can reset the passphrase, and {obstacle}.")
    with appending(home, "The passphrase was not reset.") as journal:
        event = save_passphrase(home.passphrase_hash, ask_new_passphrase(), is_reset=True)
        journal.add(
            Record(seq=journal.seq + 1, task_id=GENERAL, event=event, at=datetime.now(UTC), actor=PERSON, via="cli")
        )
    home.user_token.unlink(missing_ok=True)
    say("The passphrase is reset, and every terminal is signed out. Start the daemon, then run `verdictd login`.")
