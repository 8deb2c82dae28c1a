import json
import re
import tempfile
from pathlib import Path

import click
import tomli_w

from verdictd.daemon.cli.inputs import edited
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_person, as_reader, json_option, project_option
from verdictd.daemon.host.textfiles import read_document, read_text
from verdictd.daemon.wording.events import Json, Span
from verdictd.protocol.refusals import Refused

_NOT_SET = "\0"
_SOURCES = {"project": "its own", "default": "the default one", "lenient": "the built-in one"}


@click.group("policy", invoke_without_command=True)
@json_option
@project_option
@click.pass_context
def command(ctx: click.Context, project: str | None, as_json: bool) -> None:
    """Show or change a project's checks and reviewers.

    \b
      verdictd policy
      verdictd policy edit
      verdictd policy set policy.toml
    """
    if ctx.invoked_subcommand is None:
        ctx.forward(show)
    elif project or as_json:
        raise click.UsageError(f"Put the options after `{ctx.invoked_subcommand}`.")


@command.command("show")
@as_reader
def show(cli: CliSession) -> None:
    """Print the policy in force, as TOML that `set` takes."""
    in_force = cli.call("get_policy", project=cli.required_project())
    if cli.gave_json(in_force):
        return
    say(Span(f"# The policy of {cli.project}: {_SOURCES[in_force['source']]}, version {in_force['version']}", "faint"))
    for line in _toml_lines(in_force["policy"]):
        say(Span(line, "strong" if line.startswith("[") else ""))


@command.command("set")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--preset", metavar="NAME", help='Start from Lenient, "Evidence first" or Strict, keeping [review] and [dispatch].'
)
@click.option("--default", "is_default", is_flag=True, help="Set it for all projects that have none of their own.")
@as_person
def set_(cli: CliSession, file: Path | None, preset: str | None, is_default: bool) -> None:
    """Replace the whole policy with a TOML or JSON file."""
    if not (file or preset):
        raise click.UsageError("Give a FILE, --preset or both.")
    _save(cli, None if is_default else cli.required_project(), file, preset)


@command.command("edit")
@as_person
def edit(cli: CliSession) -> None:
    """Change the policy in your editor."""
    lines = _toml_lines(cli.call("get_policy", project=cli.required_project())["policy"])
    text = edited("\n".join(lines) + "\n", ".toml")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="policy-", suffix=".toml", delete=False) as draft:
        draft.write(f"{text}\n")
    try:
        _save(cli, cli.project, Path(draft.name), None)
    except Exception:
        say(f"Your edit is kept. Correct it, then run `verdictd policy set {draft.name}`.", err=True)
        raise
    Path(draft.name).unlink()


def _save(cli: CliSession, project: str | None, file: Path | None, preset: str | None) -> None:
    # TOML has dates, which no setting takes. As text they get the daemon's own message.
    document = json.loads(json.dumps(read_document(file), default=str)) if file else None
    if file and not (isinstance(document, dict) and document):
        raise Refused("invalid_argument", f"{file} holds no settings. `verdictd policy show` prints a whole policy.")
    try:
        saved = cli.call("set_policy", project=project, policy=document, preset=preset)
    except Refused as refusal:
        if file and refusal.code == "invalid_argument":
            line = _line_of(file, refusal.problem.partition("; ")[0])
            raise Refused(refusal.code, f"{file}{line}: {refusal.problem}", *refusal.steps) from None
        raise
    if not cli.gave_json(saved):
        say(f"Saved the policy of {project}." if project else "Saved the default policy.")


def _line_of(file: Path, complaint: str) -> str:
    """Find the line of the key that the daemon names by its path, as in "unknown field `x` - at `$.review`"."""
    path, unknown = re.search(r"`\$(.*?)`", complaint), re.search(r"unknown field `(.*?)`", complaint)
    keys = (re.findall(r"\.(\w+)", path[1]) if path else []) + ([unknown[1]] if unknown else [])
    text, position = read_text(file), 0
    for key in keys:
        written = re.compile(rf"""^[^#\n]*?(?<![\w-]){re.escape(key)}["']?\s*(?=[=:.\]])""", re.MULTILINE)
        if not (found := written.search(text, text.rfind("\n", 0, position) + 1)):
            return ""
        position = found.end()
    return f", line {len(text[:position].splitlines())}" if keys else ""


def _toml_lines(policy: Json) -> list[str]:
    """TOML has no null, so a key that is not set is shown as a comment."""

    def filled(table: Json) -> Json:
        return {
            key: filled(it) if isinstance(it, dict) else _NOT_SET if it is None else it for key, it in table.items()
        }

    lines = tomli_w.dumps(filled(policy)).removesuffix("\n").split("\n")
    return [f"# {line.partition(' = ')[0]} = (not set)" if line.endswith(' = "\\u0000"') else line for line in lines]
