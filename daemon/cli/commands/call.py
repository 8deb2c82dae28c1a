import json
import sys

import click

from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.screen import print_json, say
from verdictd.daemon.cli.wording import who
from verdictd.daemon.wording.events import Span
from verdictd.protocol.refusals import Refused


@click.command("call")
@click.argument("tool")
@click.argument("arguments", default="{}")
def command(tool: str, arguments: str) -> None:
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
