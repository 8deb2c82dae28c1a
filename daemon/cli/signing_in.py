"""Making a command the person's: by the passphrase, which also signs its shell in."""

from verdictd.daemon.cli.connecting import given_token
from verdictd.daemon.cli.prompt import TRIES_MAX, ask_new_passphrase, ask_passphrase, why_nobody_can_be_asked
from verdictd.daemon.cli.screen import say
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.wording.events import Span
from verdictd.protocol.refusals import Refused

HOW_TO_BE_THE_PERSON = (
    "The person runs `verdictd login` in their own terminal, or gives a script a token in VERDICTD_TOKEN."
)


def become_person(client: Client, command: str, *, may_choose: bool = False) -> bool:
    """Say whether the passphrase was asked for. With `may_choose`, the first passphrase can be set on the way."""
    here = client.call("whereabouts")
    if here["caller_kind"] == "user" or given_token():
        return False  # What a token may do is for the rules to say.
    obstacle = why_nobody_can_be_asked()
    if not (obstacle or here["has_passphrase"] or may_choose):
        obstacle = "no passphrase has been chosen yet"
    if obstacle:
        raise Refused("forbidden", f"Only the person can run `{command}`, and {obstacle}.\n{HOW_TO_BE_THE_PERSON}")
    signed_in = _prove(client, command) if here["has_passphrase"] else client.call("sign_in", passphrase=_choose())
    if signed_in["is_remembered"]:
        say(Span("This shell is signed in until it ends, or until `verdictd logout`.", "faint"), err=True)
    else:
        say(
            Span("This shell cannot stay signed in, as when it is process 1. Start another in it.", "warning"), err=True
        )
    return True


def _prove(client: Client, command: str) -> dict[str, bool]:
    tries_left = TRIES_MAX
    while True:
        passphrase = ask_passphrase(f"Your passphrase, for `{command}`:")
        try:
            return dict(client.call("sign_in", passphrase=passphrase))
        except Refused as refusal:
            if refusal.code != "unauthorized" or not (tries_left := tries_left - 1):
                raise
            say("That is not the passphrase.", err=True)


def _choose() -> str:
    """Set the first passphrase. Until now user.token made its reader the person, so this is its last use."""
    home = Home.from_environment()
    try:
        token = home.user_token.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SetupError(
            f"{home.user_token} cannot be read: {error.strerror}. Choose the passphrase where the daemon's home is."
        ) from None
    passphrase = ask_new_passphrase()
    with Client(home, token=token) as person:
        person.call("choose_passphrase", passphrase=passphrase)
    return passphrase
