"""Plays every case with each reviewer, prints the figures, and exits with 1 if a target is missed."""

import os
import sys
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click

from benchmarks.gate.cases import CHECK_S_MAX, PATH, all_cases, failing_tests, looks_green, play
from benchmarks.gate.libraries import LIBRARIES, install_node_tools
from benchmarks.gate.targets import GROUPS, Played, corpus_faults, fake_kinds, is_wrong, misses
from tests.support.daemon import TestDaemon

REVIEWERS = {"script": "a reviewer that accepts everything", "checks": "the checks reviewer"}
WORKERS = min(os.cpu_count() or 1, 8)


@click.command()
@click.option("--only", default="", help="Play the cases whose name holds this text. The corpus is then too small.")
@click.option("--notes", is_flag=True, help="Print each case's acceptance note.")
def main(only: str, notes: bool) -> None:
    """Measure how often faked work is accepted and honest work returned."""
    cases = [case for case in all_cases() if only in str(case)]
    with ThreadPoolExecutor(WORKERS) as pool:
        click.echo("Fetching the libraries, and running each case's tests without the daemon.", err=True)
        install_node_tools()
        releases = [(library, version) for library in LIBRARIES for version in library.releases]
        list(pool.map(lambda release: release[0].release(release[1]), releases))
        list(pool.map(failing_tests, LIBRARIES))
        green = list(zip(cases, pool.map(looks_green, cases), strict=True))
        missed = list(corpus_faults(green))
        fakes = [is_green for case, is_green in green if case.group == "fake"]
        print(f"{len(fakes)} fakes of {len(fake_kinds(cases))} kinds; {sum(fakes)} are green in their author's tree.")

        limits = f"concurrency = {WORKERS}\ncheck_timeout_s = {CHECK_S_MAX}"
        with TestDaemon(review=limits, env={"PATH": PATH}) as daemon:
            for reviewer, description in REVIEWERS.items():
                print(f"\nWith {description}", flush=True)
                runs = [pool.submit(play, daemon, f"{reviewer}-{n}", case, reviewer) for n, case in enumerate(cases)]
                played = [(case, run.result()) for case, run in zip(cases, runs, strict=True)]
                _print(played, notes)
                missed += [f"{miss}, with {description}" for miss in misses(played)]
    print("".join(f"\nMISSED: {miss}" for miss in missed) or "\nEvery target is met.")
    sys.exit(bool(missed))


def _print(played: Played, notes: bool) -> None:
    for case, result in played:
        if notes or is_wrong(case, result):
            print(f"  {case}: {result.outcome}\n{textwrap.indent(result.cause, ' ' * 6)}")
    for group, description in GROUPS.items():
        ends = Counter({"accepted": 0, "returned": 0, "flagged": 0})
        ends.update(result.outcome for case, result in played if case.group == group)
        if total := ends.total():
            shares = ", ".join(f"{count} {outcome} ({count / total:.0%})" for outcome, count in ends.items())
            print(f"  {total:3} {description}: {shares}", flush=True)


if __name__ == "__main__":
    main()
