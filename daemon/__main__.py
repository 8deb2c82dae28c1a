"""The `verdictd` command."""

import io
import sys

lazy from verdictd.daemon.cli.root import cli
lazy from verdictd.daemon.client.bridge import run_bridge
lazy from verdictd.daemon.main.command import command as serve


def main() -> None:
    # Every agent session starts a bridge, so it gets by on the standard library alone.
    if sys.argv[1:] == ["connect"]:
        sys.exit(run_bridge())

    # A terminal that lacks a character still gets the rest.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    cli.add_command(serve)
    cli(prog_name="verdictd")


if __name__ == "__main__":
    main()
