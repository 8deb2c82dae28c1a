from pathlib import Path

import click

from verdictd.daemon.cli import inputs
from verdictd.daemon.cli.naming import free_slug, is_taken
from verdictd.daemon.cli.session import CliSession, as_holder
from verdictd.protocol.refusals import OTHER_SLUG, Refused, Step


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
def command(
    cli: CliSession,
    title: str,
    text: str | None,
    file: Path | None,
    edit: bool,
    checks: tuple[str, ...],
    ai: bool,
    priority: int,
    slug: str | None,
    base: str | None,
    no_change: bool,
) -> None:
    """Write down a task.

    TEXT says what must become true, as criteria that a stranger can check. Without it, the title has to.

    \b
      verdictd add "Fix login" "An expired token gives 401, not 500." --ai
      verdictd add "Add CSV export" -f spec.md -c "pytest tests/test_export.py"
    """
    project, text = cli.required_project(), inputs.given_text(text, file)
    if slug and is_taken(cli, slug):
        raise Refused("task_exists", f"There is a task {slug} already.", Step("change it", "amend_task"), OTHER_SLUG)
    task = cli.call(
        "draft_task",
        project=project,
        title=title,
        task_text=(inputs.edited(text or "") if edit else text) or title,
        slug=slug or free_slug(cli, title),
        checks=checks,
        ai_eligible=ai,
        priority=priority,
        base=base,
        expects_change=not no_change,
    )
    name = cli.typed(task["task_id"])
    offer = (f"wait {name}", "wait for an agent's work") if ai else (f"amend {name} --ai", "offer it to agents")
    cli.tell(task, [offer] * (ai or cli.is_person) + [(f"claim {name}", "take it yourself")])
