"""The root command. It loads only the command that was asked for, so each starts quickly.

`--help` loads every command, so commands import whatever is heavy lazily.
"""

import importlib
from typing import Any

import click

from verdictd.daemon import __version__
from verdictd.daemon.cli import commands
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.wording.steps import for_the_shell
from verdictd.protocol.refusals import Refused
lazy from verdictd.daemon.cli.screen import fitted_error

_SECTIONS = {
    "Look": ("status", "list", "show", "log", "search", "stats", "board"),
    "Give and do work": ("add", "amend", "link", "drop", "claim", "renew", "release", "report", "wait", "recurring"),
    "Autopilot": ("run", "pause", "resume"),
    "Decide": ("inbox", "accept", "rework", "fail", "retry", "resolve", "adr"),
    "Say who may act": ("login", "logout", "token", "confirm"),
    "Set up": ("init", "projects", "policy", "install", "uninstall", "doctor", "completion", "demo"),
    "Keep the journal": ("export", "import", "backup", "verify"),
}
_SHARED_MODULES = {
    "deciding": ("inbox", "accept", "rework", "fail", "retry", "resolve"),
    "holding": ("claim", "renew", "release", "report", "wait"),
    "drafting": ("add", "amend", "link", "drop"),
    "autopilot": ("run", "pause", "resume"),
    "journal": ("export", "import", "backup", "verify"),
    "service": ("install", "uninstall", "doctor"),
    "access": ("login", "logout", "confirm"),
    "setting_up": ("init", "projects", "demo", "completion"),
    "plumbing": ("call", "connect", "hook"),
}
"""Any other command has a module of its own name."""
_MODULES = {name: name for names in _SECTIONS.values() for name in names}
_MODULES |= {name: module for module, names in _SHARED_MODULES.items() for name in names}
_EXAMPLES = """\b
Examples:
  verdictd init                      set up the repository that you are in
  verdictd add "Fix login" --ai      write a task for an agent to take
  verdictd status                    see what is going on
  verdictd show fix-login --diff     read a task, its verdicts and its work
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_MODULES, *self.commands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return self.commands.get(cmd_name)
        defined = vars(importlib.import_module(f"{commands.__name__}.{_MODULES[cmd_name]}")).values()
        return next(each for each in defined if isinstance(each, click.Command) and each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, possibilities=self.list_commands(ctx), ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        width = max(map(len, commands))
        rows = {
            name: (name.ljust(width), command.get_short_help_str(formatter.width - width - 4))
            for name, command in commands.items()
            if command and not command.hidden
        }
        for title, names in (*_SECTIONS.items(), ("Plumbing", tuple(rows))):
            if listed := [rows.pop(name) for name in names if name in rows]:
                with formatter.section(title):
                    formatter.write_dl(listed)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(_EXAMPLES)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise click.ClickException(visible(str(error))) from None
        except Refused as refusal:
            raise click.ClickException(fitted_error(for_the_shell(refusal))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """Have every coding agent's report checked and independently reviewed before it counts as done."""
