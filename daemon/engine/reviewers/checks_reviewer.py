"""The `checks` reviewer: a process that needs no model. It reads the gate's results as JSON on standard input.

It returns red work, accepts green work, and answers no flag.
"""

import json
import sys


def main() -> None:
    gate = json.load(sys.stdin.buffer)
    runs = [run for run in gate.get("runs", []) if run["source"] != "setup"]
    returns = gate.get("returns", [])
    verdict = {
        "verdict": "rework" if returns else "accept",
        "evidence": [f"`{run['command']}` gave exit {run['exit_code']}" for run in runs],
        "architecture": "unavailable — the checks reviewer does not read the diff",
        "findings": returns,
    }
    json.dump(verdict, sys.stdout)


if __name__ == "__main__":
    main()
