import shutil
import sys

import click

from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.findings import show_finding
from verdictd.daemon.cli.screen import print_json
from verdictd.daemon.host.home import Home, SetupError
from verdictd.protocol.refusals import Refused

_ANSWER_S_MAX = 180


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(as_json: bool) -> None:
    """Check what the daemon depends on, and say how to fix each problem.

    The probes run inside the daemon, so they see its PATH and logins. They spend no tokens. Exit 1 means a problem.

    \b
      verdictd doctor
    """
    from verdictd.daemon.host.agents import AGENT_CLIS  # `--help` loads every command, and these are heavy.
    from verdictd.daemon.host.ecosystems import every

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
        import msgspec

        from verdictd.daemon.doctor.findings import findings_without_daemon

        findings = msgspec.to_builtins(findings_without_daemon(Home.from_environment(), str(error)))
    if as_json:
        print_json({"findings": findings})
    else:
        for finding in findings:
            show_finding(finding)
    sys.exit(any(finding["state"] == "problem" for finding in findings))
