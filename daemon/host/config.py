"""config.toml: the machine's side of the settings. Only it can name a program to run outside the sandbox."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.textfiles import read_document, read_text
from verdictd.protocol.policy import Table

_Seconds = Annotated[float, Meta(gt=0, le=86_400)]
_Amount = Annotated[int, Meta(ge=1, le=2**31)]
_Port = Annotated[int, Meta(ge=1, le=65_535)]
_Command = tuple[Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")], ...]
_Sandbox = Literal["auto", "off"]
_AgentKind = Literal["claude", "codex", "gemini", "opencode"]
_AGENT_KINDS: tuple[_AgentKind, ...] = get_args(_AgentKind)
NoticeKind = Literal["task.claimed", "task.review.owed", "task.accepted", "task.needs_user"]
_CHOICES = {"sandbox": get_args(_Sandbox), "kind": _AGENT_KINDS, "kinds": get_args(NoticeKind)}


class ReviewConfig(Table, frozen=True):
    concurrency: Annotated[int, Meta(ge=1)] = 2
    timeout_s: _Seconds = 1200
    check_timeout_s: _Seconds = 900
    retry_delay_s: Annotated[float, Meta(ge=0, le=86_400)] = 30
    setup_env: tuple[str, ...] = ()


class CapsConfig(Table, frozen=True):
    """For each sandboxed command. What is not set follows the size of the machine."""

    memory_mib: _Amount | None = None
    processes: _Amount = 4096
    disk_mib: _Amount | None = None


class DispatchConfig(Table, frozen=True):
    concurrency: Annotated[int, Meta(ge=1)] = 4


class AgentConfig(Table, frozen=True):
    command: _Command = ()
    kind: _AgentKind | None = None
    model: str | None = None
    env: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.kind):
            has = "both" if self.kind else "neither"
            raise ValueError(f"An agent needs exactly one of `command` and `kind`, and this one has {has}")
        if self.command and self.model:
            raise ValueError("`model` goes with `kind`. Pass it to your own program in `command`")


class NotifyConfig(Table, frozen=True):
    command: _Command = ()
    desktop: bool = False
    kinds: tuple[NoticeKind, ...] = ("task.needs_user",)
    env: tuple[str, ...] = ()


class HttpConfig(Table, frozen=True):
    listen: str | None = None

    def __post_init__(self) -> None:
        parts = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", self.listen or "")
        if self.listen is not None and not (parts and int(parts[1]) < 1 << 16):
            raise ValueError('`listen` must be HOST:PORT, such as "127.0.0.1:7420"')


class Config(Table, frozen=True):
    sandbox: _Sandbox = "auto"
    host_ports: Annotated[tuple[_Port, ...], Meta(max_length=100)] = ()
    caps: CapsConfig = CapsConfig()
    review: ReviewConfig = ReviewConfig()
    dispatch: DispatchConfig = DispatchConfig()
    agents: dict[str, AgentConfig] = msgspec.field(default_factory=dict)
    notify: NotifyConfig = NotifyConfig()
    http: HttpConfig = HttpConfig()

    def __post_init__(self) -> None:
        if taken := sorted(self.agents.keys() & {"auto", "checks", "human"}):
            raise ValueError(f"The name `{taken[0]}` is built in. Give this agent another")

    def agent(self, name: str) -> AgentConfig | None:
        """Give an agent's entry. A built-in agent CLI needs none in the file."""
        return self.agents.get(name) or next((AgentConfig(kind=kind) for kind in _AGENT_KINDS if kind == name), None)


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return msgspec.convert(read_document(path), Config)
    except msgspec.ValidationError as error:
        lines = read_text(path).split("\n")
        number = _line_at_fault(lines, str(error))
        cause, _, place = str(error).replace("Object contains unknown field", "Unknown key").partition(" - at `$.")
        key = f" (in `{place.replace('[...]', '.NAME')})" if place else ""
        choices = _CHOICES.get(re.sub(r".*\.|[\[`].*", "", place))
        advice = f"Choose from {', '.join(choices)}." if choices else "docs/configuration.md lists every key."
        raise SetupError(f"{path}, line {number}: {cause}{key}. {advice}") from None


def _line_at_fault(lines: list[str], error: str) -> int:
    """tomllib keeps no positions. The fault lies just after the longest beginning of the file that is free of it."""
    for count in reversed(range(1, len(lines))):
        try:
            msgspec.convert(tomllib.loads("\n".join(lines[:count])), Config)
        except tomllib.TOMLDecodeError:
            continue
        except msgspec.ValidationError as other:
            if str(other) == error:
                continue
        return count + 1
    return 1


@dataclass
class Settings:
    """Holds the config in force, which a reload replaces."""

    config: Config
