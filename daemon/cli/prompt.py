"""Asking for the passphrase on this command's own terminal, and never waiting for ever."""

import os
import select
import sys
import termios

from verdictd.daemon.cli.connecting import agent_mark
from verdictd.protocol.limits import PASSPHRASE_CHARS_MIN
from verdictd.protocol.refusals import Refused

TRIES_MAX = 3
_ANSWER_S_MAX = 60
_CHOICE_S_MAX = 180


def why_nobody_can_be_asked() -> str | None:
    if mark := agent_mark():
        return f"{mark} is set, which marks this terminal as an agent's"
    # One of them may be a pipe, as in `verdictd token list | less`.
    if not (sys.stderr.isatty() and (sys.stdin.isatty() or sys.stdout.isatty())):
        return "there is no terminal here"
    try:
        return None if os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp() else "this runs in the background"
    except OSError:  # It is not the controlling terminal, so it has no background.
        return None


def ask_passphrase(question: str, seconds_max: float = _ANSWER_S_MAX) -> str:
    """getpass would wait for ever, and on another terminal than the one that this command was given."""
    terminal = sys.stdin.fileno() if sys.stdin.isatty() else sys.stderr.fileno()
    usual, unechoed = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
    unechoed[3] &= ~termios.ECHO
    termios.tcsetattr(terminal, termios.TCSAFLUSH, unechoed)
    try:
        print(question, end=" ", file=sys.stderr, flush=True)
        typed = os.read(terminal, 4096) if select.select([terminal], [], [], seconds_max)[0] else b""
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, usual)
        print(file=sys.stderr)
    if not (passphrase := typed.decode(errors="replace").rstrip("\r\n")):
        raise Refused("forbidden", "No passphrase was given. The person runs `verdictd login` in their own terminal.")
    return passphrase


def ask_new_passphrase() -> str:
    print("Agents can use a terminal too, so verdictd tells you from them by what only you know.", file=sys.stderr)
    for _ in range(TRIES_MAX):
        passphrase = ask_passphrase("Choose a passphrase:", _CHOICE_S_MAX)
        if len(passphrase) < PASSPHRASE_CHARS_MIN:
            print(f"It needs at least {PASSPHRASE_CHARS_MIN} characters.", file=sys.stderr)
        elif passphrase == ask_passphrase("Repeat the passphrase:"):
            return passphrase
        else:
            print("The two differ.", file=sys.stderr)
    raise Refused("invalid_argument", "No passphrase was set. Run `verdictd login` to try again.")
