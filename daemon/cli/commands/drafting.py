"""Writing tasks down, and changing them."""

import itertools
import re
import unicodedata
from pathlib import Path
from typing import Any

import click

from verdictd.daemon.cli import inputs
from verdictd.daemon.cli.inputs import edited, file_option, given_text
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_holder, as_person, task_argument, task_names
from verdictd.protocol.refusals import OTHER_SLUG, Refused, Step

_SLUG_CHARS_MAX = 28


@click.command("add")
@click.argument("title")
@click.argument("text", required=False)
@inputs.file_option
@click.option("-e", "--edit", is_flag=True, help="Write the text in your editor.")
@inputs.check_option
@inputs.ai_option
@inputs.priority_option
@click.option("--slug", help="Its short name. Default: made from the title.")
@click.option("--base", metavar="REVISION", help="Compare the work with this. Default: HEAD when it is taken.")
@inputs.no_change_option
@as_holder
def add(cli: CliSession, title: str, text: str | None, file: Path | None, edit: bool, **options: Any) -> None:
    """Write down a task.

    TEXT says what must become true, as criteria that a stranger can check. Without it, the title has to.

    \b
      verdictd add "Fix login" "An expired token gives 401, not 500." --ai
      verdictd add "Add CSV export" -f spec.md -c "pytest tests/test_export.py"
    """
    project, text = cli.required_project(), inputs.given_text(text, file)
    slug, ai = options.pop("slug"), options["ai_eligible"]
    if slug and is_taken(cli, slug):
        raise Refused("task_exists", f"There is a task {slug} already.", Step("change it", "amend_task"), OTHER_SLUG)
    text, slug = (inputs.edited(text or "") if edit else text) or title, slug or free_slug(cli, title)
    task = cli.call("draft_task", project=project, title=title, task_text=text, slug=slug, **options)
    name = cli.typed(task["task_id"])
    offer = (f"wait {name}", "wait for an agent's work") if ai else (f"amend {name} --ai", "offer it to agents")
    cli.tell(task, [offer] * (ai or cli.is_person) + [(f"claim {name}", "take it yourself")])


@click.command("amend")
@task_argument
@click.argument("text", required=False)
@file_option
@click.option("-e", "--edit", is_flag=True, help="Change the text in your editor.")
@click.option("--title")
@click.option("-c", "--check", "checks", multiple=True, metavar="COMMAND", help="Replaces all checks. Repeat for more.")
@click.option("--no-checks", is_flag=True, help="Remove the task's own checks.")
@click.option("--ai/--no-ai", "ai_eligible", default=None, help="Offer the task to agents, or stop offering it.")
@click.option("--priority", type=click.IntRange(0, 4), metavar="0-4", help="0 is taken first.")
@click.option("--base", metavar="REVISION", help="Compare the work with this.")
@click.option("--change/--no-change", "expects_change", default=None, help="Whether the work must change a file.")
@as_person
def amend(cli: CliSession, task: str, text: str | None, file: Path | None, edit: bool, **changes: Any) -> None:
    """Change a task's criteria, priority or mandate.

    Reported work is reviewed again under new criteria, at no cost in returns.

    \b
      verdictd amend fix-login --ai --priority 0
      verdictd amend fix-login --edit
    """
    checks, no_checks = changes["checks"], changes.pop("no_checks")
    if checks and no_checks:
        raise click.UsageError("Give --check or --no-checks, not both.")
    task_id, text = cli.find(task), given_text(text, file)
    if edit:
        text = edited(text or cli.task_in_full(task_id)["task"]["task_text"])
    changes |= {"task_text": text, "checks": checks if checks or no_checks else None}
    if all(value is None for value in changes.values()):
        raise click.UsageError("Say what to change, such as a new TEXT, --title or --ai.")
    cli.tell(cli.call("amend_task", task_id=task_id, **changes))


@click.command("link")
@task_argument
@click.argument("kind", type=click.Choice(["blocks", "continues", "relates", "discovered_from"]))
@click.argument("other", shell_complete=task_names)
@as_holder
def link(cli: CliSession, task: str, kind: str, other: str) -> None:
    """Link two tasks, as when one blocks the other.

    A blocked task cannot be taken until its blocker is accepted.

    \b
      verdictd link add-schema blocks add-csv-export
    """
    links = cli.call("link_tasks", from_task_id=cli.find(task), kind=kind, to_task_id=cli.find(other))
    if not cli.gave_json(links):
        say(f"Linked: {task} {kind} {other}")


@click.command("drop")
@task_argument
@click.argument("reason", default="Not needed.")
@as_holder
def drop(cli: CliSession, task: str, reason: str) -> None:
    """Close a draft as not needed.

    \b
      verdictd drop fix-login "Fixed upstream"
    """
    cli.tell(cli.call("drop_task", task_id=cli.find(task), reason=reason))


def free_slug(cli: CliSession, title: str) -> str:
    """Make a slug that no task has, since drafting again under one would replace that draft."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower())
    stem = "-".join(words)
    if len(stem) > _SLUG_CHARS_MAX:
        stem = stem[: _SLUG_CHARS_MAX + 1].rsplit("-", 1)[0]
    stem = stem or "task"
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if not is_taken(cli, slug))


def is_taken(cli: CliSession, slug: str) -> bool:
    try:
        return bool(cli.find(slug))
    except Refused as refusal:
        return refusal.code != "not_found"
