"""`make bench`: verdictd and its peers back to back, each figure against its target."""

import os
import platform
import sqlite3
import sys

import click

from benchmarks import leases, lifecycle, measure, processes, relevance, scale, transfer, verdict, wide

_SECTIONS = {
    "lifecycle": lifecycle.beside_peers,
    "ping": lifecycle.beside_ping,
    "scale": scale.calls,
    "search": scale.search,
    "relevance": relevance.main,
    "leases": leases.main,
    "bridge": processes.bridge,
    "list": processes.command,
    "verdict": verdict.main,
    "transfer": transfer.main,
    "wide": wide.main,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(_SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Run the named sections, or all of them. It exits with 1 if a target is missed."""
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{platform.platform()}, {os.cpu_count()} cores")
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    for name in sections or _SECTIONS:
        print(f"\n## {name} (load average {os.getloadavg()[0]:.1f})\n")
        _SECTIONS[name]()
    if measure.missed:
        sys.exit(f"\nMissed: {'; '.join(measure.missed)}")


main()
