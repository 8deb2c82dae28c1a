"""Showing what a probe found."""

from typing import Any

from verdictd.daemon.cli.screen import prose
from verdictd.daemon.wording.events import Span

_STYLES = {"ok": "good", "note": "warning", "problem": "bad"}
_MARGIN = 9


def show_finding(finding: dict[str, Any]) -> None:
    state = Span(finding["state"].ljust(_MARGIN), _STYLES[finding["state"]])
    prose(f"{finding['about']}: {finding['detail']}", indent=0, lead=state)
    if finding["fix"]:
        prose(finding["fix"], indent=_MARGIN, lead=Span("Fix: ", "strong"))
