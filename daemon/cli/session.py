"""Connecting a command to the daemon: as the person on their own terminal, and otherwise as an agent."""

import os
import re
import sys

from verdictd.daemon.home import Home
from verdictd.daemon.mcp.client import Client

_AGENT_CLI = re.compile(
    r"(?:^|/)(?:claude|claude-code|codex|gemini|gemini-cli|opencode|opencode-ai|cursor-agent|aider|copilot|goose|amp)"
    r"(?:\.\w+)?$|/node_modules/@(?:anthropic-ai/claude-code|openai/codex|google/gemini-cli)"
)


def connect() -> Client:
    home = Home.from_environment()
    token = os.environ.get("VERDICTD_TOKEN")
    if not token and _is_persons_terminal() and home.user_token.exists():
        token = home.user_token.read_text(encoding="utf-8-sig").strip()
    return Client(home, token=token, session=os.environ.get("VERDICTD_SESSION"))


def _is_persons_terminal() -> bool:
    """A terminal is not enough, since some agents give their shell one."""
    # One of them may be a pipe, as in `verdictd list | less`.
    if not (sys.stderr.isatty() and (sys.stdin.isatty() or sys.stdout.isatty())):
        return False
    import psutil  # Scripts never get this far, and need not load it.

    for ancestor in psutil.Process().parents():
        try:
            # The second word is the script, where the first is an interpreter.
            words = [ancestor.name(), *ancestor.cmdline()[:2]]
        except psutil.Error:
            continue
        if any(_AGENT_CLI.search(word) for word in words):
            return False
    return True
