"""Who is acting. Identity is compared by id; a name is only ever shown."""

import hashlib
from typing import Literal

from msgspec import Struct

from verdictd.protocol.refusals import Refused, Step

ActorKind = Literal["user", "agent", "reviewer", "daemon"]
Via = Literal["mcp", "cli", "board", "timer", "review", "autopilot", "import"]


class Actor(Struct, frozen=True, gc=False):
    id: str
    kind: ActorKind
    name: str

    @property
    def is_user(self) -> bool:
        return self.kind == "user"


class Origin(Struct, frozen=True):
    """Where a command came from. Requests with the same `key` take effect once."""

    actor: Actor
    via: Via
    key: str | None = None


DAEMON = Actor("daemon", "daemon", "verdictd")
PERSON = Actor("user", "user", "user")
TIMER = Origin(DAEMON, "timer")
REVIEW = Origin(DAEMON, "review")


def digest(secret: str) -> str:
    """Give what is stored in place of a token, a session or a lease id."""
    return hashlib.sha256(secret.encode()).hexdigest()[:32]


def require_person(actor: Actor, action: str) -> None:
    if not actor.is_user:
        raise Refused("forbidden", f"Only the person can {action}.", Step("have it done"))
