"""The built-in agent CLIs: how each one logs in, is started, and says what happened."""

from collections.abc import Collection, Sequence

from verdictd.daemon.host.agents.base import AgentCli
from verdictd.daemon.host.agents.claude import Claude
from verdictd.daemon.host.agents.codex import Codex
from verdictd.daemon.host.agents.gemini import Gemini
from verdictd.daemon.host.agents.opencode import OpenCode

AGENT_CLIS: dict[str, AgentCli] = {cli.name: cli for cli in (Claude(), Codex(), Gemini(), OpenCode())}


def pick_auto(author_hints: Sequence[str] = (), taken: Collection[str] = ()) -> AgentCli | None:
    """Pick an installed CLI, preferring one with a login, and then another vendor than the author's."""
    installed = [cli for cli in AGENT_CLIS.values() if cli.name not in taken and cli.program()]
    return min(installed, key=lambda cli: (not cli.is_logged_in(), cli.is_named_in(author_hints)), default=None)
