import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_person, as_reader
from verdictd.daemon.wording.events import Json, Span
from verdictd.protocol.refusals import Refused

_STYLES = {"proposed": "asking", "in_force": "good", "replaced": "faint"}


@click.group("adr")
def command() -> None:
    """Read and confirm architecture decisions.

    Reviewers hold work to the ADRs in force. One that an agent wrote is only proposed at first.

    \b
      verdictd adr list
      verdictd adr confirm 12
    """


@command.command("list")
@as_reader
def list_(cli: CliSession) -> None:
    """List the ADRs, newest first."""
    adrs = list(cli.items("list_artifacts", project=cli.project, kind="adr"))
    if cli.gave_json({"items": adrs}):
        return
    if adrs:
        screen.table([">ID", "STATE", "TITLE"], [(str(adr["id"]), _state(adr), adr["title"]) for adr in adrs])
    elif screen.is_terminal():
        say("No ADRs yet.")


@command.command("show")
@click.argument("adr_id", metavar="ID", type=int)
@as_reader
def show(cli: CliSession, adr_id: int) -> None:
    """Print an ADR."""
    adr = cli.call("get_artifact", id=adr_id)
    if adr["kind"] != "adr":
        raise Refused("not_found", f"{adr_id} is not an ADR. `verdictd adr list` shows the ids.")
    while offset := adr.pop("next_offset", None):
        more = cli.call("get_artifact", id=adr_id, offset=offset)
        adr |= {"body": adr["body"] + more["body"], "next_offset": more.get("next_offset")}
    adr.pop("truncated", None)
    if not cli.gave_json(adr):
        say(_state(adr), "  ", Span(screen.one_line(adr["title"]), "strong"))
        screen.prose(adr["body"])


@command.command("confirm")
@click.argument("adr_id", metavar="ID", type=int)
@as_person
def confirm(cli: CliSession, adr_id: int) -> None:
    """Put a proposed ADR in force."""
    adr = cli.call("confirm_adr", id=adr_id)
    if not cli.gave_json(adr):
        say(_state(adr), "  ", screen.one_line(adr["title"]))


def _state(adr: Json) -> Span:
    return Span(adr["adr_status"].replace("_", " "), _STYLES[adr["adr_status"]])
