import click

from verdictd.daemon.cli.screen import is_terminal, say, table
from verdictd.daemon.cli.session import CliSession, as_person, json_option, open_session
from verdictd.daemon.cli.wording import clock
from verdictd.daemon.wording.events import Span


@click.group("token")
def command() -> None:
    """Manage tokens for agents, reviewers and scripts.

    \b
      VERDICTD_TOKEN=$(verdictd token create ci --role user)
      verdictd token create container --project shop
      verdictd token revoke token-1
    """


@command.command("create")
@click.argument("label")
@click.option("--role", type=click.Choice(["agent", "reviewer", "user"]), default="agent", help="Default: agent.")
@click.option("-p", "--project", "projects", multiple=True, metavar="NAME", help="Limit it to this. Repeat for more.")
@json_option
def create(label: str, role: str, projects: tuple[str, ...], as_json: bool) -> None:
    """Print a new token. It is never shown again.

    Without --project, it reaches every project.
    """
    with open_session(None, as_json=as_json, needs_person=True) as cli:
        created = cli.call("create_token", label=label, role=role, projects=projects)
    if not cli.gave_json(created):
        say(created["token"])
        say(Span(f"That is {created['token_id']}. Set it as VERDICTD_TOKEN; it is not shown again.", "faint"), err=True)


@command.command("list")
@as_person
def list_(cli: CliSession) -> None:
    """List the tokens, revoked ones included."""
    tokens = list(cli.items("list_tokens"))
    if cli.gave_json({"items": tokens}):
        return
    if tokens:
        rows = [
            (
                Span(token["token_id"], "command"),
                token["role"],
                Span("revoked", "faint") if token["revoked_at"] else Span("active", "good"),
                token["label"],
                Span(clock(token["created_at"]), "faint"),
                ", ".join(token["projects"]) or Span("all", "faint"),
            )
            for token in tokens
        ]
        table(["TOKEN", "ROLE", "STATE", "LABEL", "CREATED", "PROJECTS"], rows, flexible=3)
    elif is_terminal():
        say("No tokens yet. Make one with `verdictd token create LABEL`.")


@command.command("revoke")
@click.argument("token_id")
@as_person
def revoke(cli: CliSession, token_id: str) -> None:
    """End a token for good, with its leases and connections."""
    revoked = cli.call("revoke_token", token_id=token_id)
    if not cli.gave_json(revoked):
        say(f"Revoked {revoked['token_id']}.")
