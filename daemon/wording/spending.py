"""What `dispatch_status` gives, as sentences for the command line and the board."""

from typing import Any

_PAUSES = {
    "person": "Paused until `verdictd resume`.",
    "budget": "Paused until midnight: today's budget is spent.",
    "cannot_dispatch": "Paused: no executor can start, and the inbox says why.",
}


def describe_dispatch(status: dict[str, Any]) -> str:
    if status["executor"] is None:
        return "Off. The policy's `dispatch.executor` turns it on."
    return _PAUSES.get(status["paused"]) or f"On, with {status['executor']}. Accepted work lands on {status['branch']}."


def describe_spend(status: dict[str, Any]) -> str:
    parts = []
    for unit, form in (("runs", "{:,.0f}"), ("minutes", "{:,.0f}"), ("tokens", "{:,.0f}"), ("usd", "${:,.2f}")):
        spent, limit = status["spent_today"][unit], status["per_day"][unit]
        if spent or limit:
            amounts = " of ".join(form.format(each) for each in (spent, limit) if each is not None)
            parts.append(amounts if unit == "usd" else f"{amounts} {unit}")
    return f"Today: {', '.join(parts)}."
