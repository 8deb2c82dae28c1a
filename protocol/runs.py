"""What autopilot keeps about a task, its budgets, and how an executor's last words are read."""

from datetime import UTC, datetime, time, timedelta
from typing import Literal

from msgspec import Struct

from verdictd.protocol.policy import Budget
from verdictd.protocol.retries import Retries
from verdictd.protocol.review.results import Pin
from verdictd.protocol.usage import Usage

Ending = Literal["answered", "crashed", "outage", "timed_out", "cannot_start", "interrupted"]
Landing = Literal["owed", "landed", "followed_up", "stopped", "given_up"]

CANNOT_BE_DONE, DISPUTE = "CANNOT BE DONE", "DISPUTE"


class Spend(Struct, frozen=True, omit_defaults=True):
    runs: int = 0
    minutes: float = 0.0
    tokens: int = 0
    usd: float = 0.0

    def __add__(self, other: Spend) -> Spend:
        return Spend(
            self.runs + other.runs, self.minutes + other.minutes, self.tokens + other.tokens, self.usd + other.usd
        )

    def exhausts(self, budget: Budget) -> str | None:
        """Give the first limit that it has reached, such as "20 runs"."""
        for unit in self.__struct_fields__:
            if (limit := getattr(budget, unit)) is not None and getattr(self, unit) >= limit:
                return f"{limit:,.10g} {unit}"
        return None


class Dispatch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    branch: str | None = None
    """Where an executor's work lands."""
    requested_executor: str | None = None
    """The person asked for this task to be done now, whether or not autopilot is on."""
    spent: Spend = Spend()
    retries: Retries = Retries()
    interruptions: int = 0
    """Runs in a row that were cut off from outside. They cost no budget, so they have a bound of their own."""
    landing: Landing | None = None
    commit: str | None = None
    follows_up: str | None = None
    """The accepted task whose work did not land."""


class ExecutorRun(Struct, frozen=True):
    ending: Ending
    text: str = ""
    """Its report if it answered, else what went wrong."""
    seconds: float = 0
    usage: Usage | None = None
    pin: Pin | None = None


class LandingResult(Struct, frozen=True, kw_only=True):
    commit: str | None = None
    obstacle: Literal["clash", "checked_out", "other"] | None = None
    """A clash is a conflict, or a check that is red on the merged tree."""
    detail: str = ""


class Pause(Struct, frozen=True, omit_defaults=True):
    reason: Literal["person", "budget", "cannot_dispatch"]
    until: datetime | None = None
    detail: str = ""


def day_around(now: datetime) -> tuple[datetime, datetime]:
    """Give the last midnight and the next, in this machine's time zone."""
    today = now.astimezone().date()
    start, end = (datetime.combine(day, time()).astimezone(UTC) for day in (today, today + timedelta(days=1)))
    return start, end


class CannotDispatch(Exception):
    """No executor can start until the person has fixed something. The message says what."""


class Assignment(Struct, frozen=True):
    """Who would do a task, on which branch, and from which work."""

    executor: str
    label: str
    branch: str
    start: Pin
