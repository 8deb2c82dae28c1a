"""config.toml: the machine's side of the settings. Only it can name a program to run outside the sandbox."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from verdictd.daemon.home import SetupError
from verdictd.daemon.textfiles import read_document
from verdictd.protocol.policy import Table

_Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class ReviewConfig(Table, frozen=True):
    concurrency: Annotated[int, Meta(ge=1)] = 2
    timeout_s: _Seconds = 1200
    check_timeout_s: _Seconds = 900
    retry_delay_s: Annotated[float, Meta(ge=0, le=86_400)] = 30
    setup_env: tuple[str, ...] = ()


class AgentConfig(Table, frozen=True):
    command: tuple[str, ...] = ()
    kind: Literal["claude", "codex", "gemini", "opencode"] | None = None
    model: str | None = None
    env: tuple[str, ...] = ()


class HttpConfig(Table, frozen=True):
    listen: str | None = None


class Config(Table, frozen=True):
    sandbox: Literal["auto", "off"] = "auto"
    review: ReviewConfig = ReviewConfig()
    agents: dict[str, AgentConfig] = msgspec.field(default_factory=dict)
    http: HttpConfig = HttpConfig()


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return msgspec.convert(read_document(path), Config)
    except msgspec.ValidationError as error:
        raise SetupError(f"{path}: {error}. docs/configuration.md lists every key.") from None
