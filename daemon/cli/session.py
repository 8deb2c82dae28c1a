"""Connecting a command to the daemon: as the person on their own terminal, and otherwise as an agent."""

import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from verdictd.daemon.home import Home
from verdictd.daemon.mcp.client import Client

if TYPE_CHECKING:
    import psutil

_AGENT_CLI = (
    r"(?:^|/)(claude|claude-code|codex|gemini|gemini-cli|opencode|opencode-ai|cursor-agent|aider|copilot|goose|amp)"
    r"(?:\.\w+)?$|/node_modules/@(?:anthropic-ai/(claude)-code|openai/(codex)|google/(gemini)-cli)"
)


def connect(*, lasting: bool = False) -> Client:
    """With `lasting`, an agent is the same caller in each command that it runs, so it can report what it claimed."""
    home = Home.from_environment()
    token, session, name = os.environ.get("VERDICTD_TOKEN"), os.environ.get("VERDICTD_SESSION"), None
    if not token and _is_persons_terminal() and home.user_token.exists():
        token = home.user_token.read_text(encoding="utf-8-sig").strip()
    if lasting and not token:
        name, owner = _agent_above() or (None, None)
        session = session or _session_of(owner)
    return Client(home, token=token, session=session, name=name)


def _is_persons_terminal() -> bool:
    """A terminal is not enough, since some agents give their shell one."""
    # One of them may be a pipe, as in `verdictd list | less`.
    return sys.stderr.isatty() and (sys.stdin.isatty() or sys.stdout.isatty()) and not _agent_above()


def _agent_above() -> "tuple[str, psutil.Process] | None":
    """The nearest agent CLI among this process's ancestors."""
    import psutil  # Scripts that only read never get this far, and need not load it.

    for ancestor in psutil.Process().parents():
        try:
            # The second word is the script, where the first is an interpreter.
            words = [ancestor.name(), *ancestor.cmdline()[:2]]
        except psutil.Error:
            continue
        for word in words:
            if found := re.search(_AGENT_CLI, word):
                return found[found.lastindex or 0], ancestor
    return None


def _session_of(agent: "psutil.Process | None") -> str:
    """Lasts as long as the agent's process, or without one, the shell that this command runs under."""
    owner = agent or _first_in_session()
    return f"shell {owner.pid} {owner.create_time()}"


def _first_in_session() -> "psutil.Process":
    """The oldest ancestor in this session. Its leader would not do: that can have ended, or be outside a container."""
    import psutil

    first = psutil.Process()
    with suppress(OSError, psutil.Error):
        while (parent := first.parent()) and os.getsid(parent.pid) == os.getsid(0):
            first = parent
    return first
