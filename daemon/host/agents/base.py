"""What the agent CLIs have in common. These calls block."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from verdictd.daemon.host.git.command import NO_USER_CONFIG, Git
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.sandbox.confinement import toolchain_managers
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.usage.records import Json
from verdictd.protocol.globs import name_pattern

TOOL_SERVER, TOOL = "review", "run"

_LOGIN_WORDS = re.compile(r"log(?:ged)?[ -]?in|sign[ -]?in|api[ _]key|unauthori[sz]ed|authenticat|auth method", re.I)
_OUTAGE_WORDS = re.compile(
    r"(?:rate|usage)[ _]limit|hit your[\w ]* limit|quota|overloaded|high demand|at capacity"
    r"|timed out|stream disconnected"
    r"|connection (?:error|failed|refused|reset)|(?:cannot|unable to) connect|error sending request|fetch failed",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Failure:
    kind: Literal["login", "outage", "error"]
    """Only an outage passes by itself."""
    message: str


def failure(message: str, status: object = None) -> Failure:
    """Classify a failure by its HTTP status where the CLI gives one, else by its words."""
    if isinstance(status, int) and status >= 400:
        is_outage = status in (408, 429) or status >= 500
        is_login = status in (401, 403) or (not is_outage and _LOGIN_WORDS.search(message) is not None)
    else:
        is_outage, is_login = bool(_OUTAGE_WORDS.search(message)), bool(_LOGIN_WORDS.search(message))
    return Failure("outage" if is_outage else "login" if is_login else "error", message.strip()[:1000])


@dataclass(frozen=True)
class Start:
    """What one run of a CLI is given."""

    program: str
    model: str | None
    env: Mapping[str, str]
    own_home: Path
    """It stands in for the person's, whose instructions, hooks and servers must not load."""
    timeout_s: float

    @property
    def timeout_ms(self) -> int:
        return max(round(self.timeout_s * 1000), 1)

    def write(self, name: str, content: str | Json) -> str:
        path = self.own_home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return str(path)


@dataclass(frozen=True)
class Launch:
    """The prompt goes to its standard input."""

    argv: Sequence[str]
    env: Mapping[str, str]


class AgentCli(ABC):
    name: str
    vendor_words: tuple[str, ...]
    login_variables: tuple[str, ...]
    """Globs for the variables that hold its key or say where its API is."""
    login_advice: str
    refreshes_ahead_s = 0
    """Within this time of an access token's end, the CLI refreshes it."""

    def program(self) -> str | None:
        return shutil.which(self.name)

    def is_named_in(self, hints: Sequence[str]) -> bool:
        return not set(self.vendor_words).isdisjoint(re.findall("[a-z]+", " ".join(hints).lower()))

    def is_logged_in(self) -> bool:
        """Say whether a login is stored. Only its vendor can tell whether it still works."""
        try:
            return self._has_login(self.environment())
        except SetupError:
            return False

    def environment(self, passed: Sequence[str] = ()) -> dict[str, str]:
        """Make a clean environment with this CLI's login. Raises `SetupError` if its settings cannot be read."""
        wanted = name_pattern((*self.login_variables, *passed))
        known = {**os.environ, **self._stored_variables()}
        login = {name: value for name, value in known.items() if wanted.match(name)}
        return clean_environment() | toolchain_managers() | login

    def _stored_variables(self) -> Mapping[str, str]:
        """Read the variables that the CLI would take from the person's settings."""
        return {}

    @abstractmethod
    def _has_login(self, env: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def as_reviewer(self, start: Start, tool_command: Sequence[str]) -> Launch:
        """Launch with the person's login and model, our tool, and nothing else. Raises `SetupError`."""

    @abstractmethod
    def as_executor(self, start: Start) -> Launch:
        """Launch with the person's login and model, and its own tools, which ask nobody inside our sandbox.

        All that it keeps goes into `own_home`. Raises `SetupError`.
        """

    @abstractmethod
    def login_files(self, env: Mapping[str, str]) -> dict[str, Path]:
        """List the person's login files, by the place of each one's copy in a run's own home."""

    def lendable(self, content: bytes) -> bytes:
        """Take the tokens that work only once out of a login file. One that cannot be read gives nothing."""
        return content

    def expires_at(self, login: Json, start: Start) -> float | None:
        """When the access token ends, if the copy needs the person's login to be refreshed by then."""
        return None

    def as_refresher(self, start: Start) -> Launch:
        """Launch with no tools on the person's own login, so that the CLI refreshes it. Raises `SetupError`."""
        raise NotImplementedError

    def explain(self, failure: Failure) -> str:
        return {
            "login": f"its login is missing or refused. {self.login_advice} It said: {failure.message}",
            "outage": f"its model is unavailable or rate-limited: {failure.message}",
            "error": failure.message,
        }[failure.kind]

    @abstractmethod
    def read_answer(self, records: Iterable[Json]) -> str | Failure | None:
        """Find its last words, or why it stopped, in what it printed. Gives None if there is neither."""

    def outcome(self, records: Iterable[Json], exit_code: int | None, errors: str) -> str | Failure:
        """An answer counts only with exit 0, and a reported failure counts whatever the exit."""
        answer = self.read_answer(records)
        if isinstance(answer, Failure) or (answer and exit_code == 0):
            return answer
        if exit_code is None:
            return Failure("error", "it was ended at the time limit")
        if exit_code == 0:
            return Failure("error", "it ended without an answer")
        return failure(f"it exited with {exit_code}. {errors.strip()[-900:]}")


def fenced_folder(fence: Path) -> Path:
    """Make an empty folder from which a CLI's upward search for instructions, plugins and .env files finds none."""
    (fence / "empty").mkdir(parents=True)
    Git(fence, NO_USER_CONFIG).bytes("init", "--quiet", "--template=")
    (fence / ".env").touch()
    return fence / "empty"
