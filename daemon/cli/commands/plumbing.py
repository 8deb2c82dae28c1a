"""The commands that other programs run."""

import json
import sys

import click

from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.screen import print_json, say
from verdictd.daemon.cli.wording import who
from verdictd.daemon.client.bridge import run_bridge
from verdictd.daemon.host.home import Home
from verdictd.daemon.wording.events import Span
from verdictd.protocol.refusals import Refused
lazy from verdictd.daemon.onboarding.stop_hook import reminders


@click.command("call")
@click.argument("tool")
@click.argument("arguments", default="{}")
def call_(tool: str, arguments: str) -> None:
    """Call one tool and print its JSON result.

    ARGUMENTS is a JSON object, or - to read it from standard input. A refusal is printed as JSON too, with exit 1.

    \b
      verdictd call list_tasks '{"status": "REPORTED"}'
    """
    try:
        given = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except ValueError as error:
        raise click.BadParameter(f"this is not JSON: {error}", param_hint="ARGUMENTS") from None
    if not isinstance(given, dict):
        raise click.BadParameter("it must be a JSON object, such as '{}'", param_hint="ARGUMENTS")
    with connect() as client:
        if sys.stderr.isatty():
            say(Span(f"As {who(client.call('whereabouts'))}:", "faint"), err=True)
        try:
            result, exit_code = client.call(tool, **given), 0
        except Refused as refusal:
            result, exit_code = refusal.as_json(), 1
    print_json(result)
    for notice in client.notices:
        say(notice, err=True)
    sys.exit(exit_code)


@click.command("connect")
def connect_() -> None:
    """Bridge an MCP client's stdio to the daemon.

    This is the command that an agent's MCP settings name:

    \b
      claude mcp add -s user verdictd -- verdictd connect
    """
    sys.exit(run_bridge())


@click.command("hook", hidden=True)
def hook() -> None:
    """The stop hook that `verdictd init` gives to agent CLIs. It reads their JSON and answers in theirs."""
    try:
        due = reminders(Home.from_environment(), json.loads(sys.stdin.buffer.read()).get("session_id"))
    except Exception as error:  # Whatever is wrong here, it is no reason to keep an agent from finishing.
        click.echo(f"verdictd could not look at this agent's tasks: {error}", err=True)
        due = []
    click.echo(json.dumps({"decision": "block", "reason": "\n".join(due)} if due else {}))
