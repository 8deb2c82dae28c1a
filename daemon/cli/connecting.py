"""Connecting a command to the daemon: under its token, as the person in a signed-in shell, or else as an agent."""

import os
import re
from contextlib import suppress

lazy import psutil

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import Home

_AGENT_CLI = (
    r"(?:^|/)(claude|claude-code|codex|gemini|gemini-cli|opencode|opencode-ai|cursor-agent|aider|copilot|goose|amp)"
    r"(?:\.\w+)?$|/node_modules/@(?:anthropic-ai/(claude)-code|openai/(codex)|google/(gemini)-cli)"
)
# Editors and agent CLIs mark their terminals with these. One spares an agent a prompt; its absence proves nothing.
AGENT_MARKS = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "COPILOT_AGENT",
    "CURSOR_AGENT",
    "CLINE_ACTIVE",
    "AI_AGENT",
)


def connect(*, lasting: bool = False) -> Client:
    """With `lasting`, an agent is the same caller in each command that it runs, so it can report what it claimed."""
    token, session, name = given_token(), os.environ.get("VERDICTD_SESSION"), None
    as_shell = not (session or agent_mark())
    if lasting and not token:
        name, owner = _agent_above() or (None, None)
        session = session or _session_of(owner)
    return Client(Home.from_environment(), token=token, session=session, name=name, as_shell=as_shell)


def given_token() -> str | None:
    return os.environ.get("VERDICTD_TOKEN") or None


def agent_mark() -> str | None:
    return next(filter(os.environ.get, AGENT_MARKS), None)


def _agent_above() -> tuple[str, psutil.Process] | None:
    """Give the nearest agent CLI among this process's ancestors. It only names an agent, and grants nothing."""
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


def _session_of(agent: psutil.Process | None) -> str:
    """Lasts as long as the agent's process, or without one, the shell that this command runs under."""
    owner = agent or _first_in_session()
    return f"shell {owner.pid} {owner.create_time()}"


def _first_in_session() -> psutil.Process:
    """Find the oldest ancestor in this session. Its leader can have ended, or be outside a container."""
    first = psutil.Process()
    with suppress(OSError, psutil.Error):
        while (parent := first.parent()) and os.getsid(parent.pid) == os.getsid(0):
            first = parent
    return first
