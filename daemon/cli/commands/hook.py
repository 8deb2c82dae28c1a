import json
import sys

import click

from verdictd.daemon.host.home import Home


@click.command("hook", hidden=True)
def command() -> None:
    """The stop hook that `verdictd init` gives to agent CLIs. It reads their JSON and answers in theirs."""
    from verdictd.daemon.onboarding.stop_hook import reminders  # `--help` loads every command.

    try:
        due = reminders(Home.from_environment(), json.loads(sys.stdin.buffer.read()).get("session_id"))
    except Exception as error:  # Whatever is wrong here, it is no reason to keep an agent from finishing.
        click.echo(f"verdictd could not look at this agent's tasks: {error}", err=True)
        due = []
    click.echo(json.dumps({"decision": "block", "reason": "\n".join(due)} if due else {}))
