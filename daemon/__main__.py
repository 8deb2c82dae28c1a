"""The `verdictd` command."""

import sys


def main() -> None:
    # Every agent session starts a bridge, so it gets by on the standard library alone.
    if sys.argv[1:] == ["connect"]:
        from verdictd.daemon.mcp.bridge import run_bridge

        sys.exit(run_bridge())
    from verdictd.daemon.cli.root import cli

    cli(prog_name="verdictd")


if __name__ == "__main__":
    main()
