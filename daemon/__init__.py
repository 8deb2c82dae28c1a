"""The outside world: the journal, the socket, git, subprocesses and the command line."""

__version__ = "0.2.0"
