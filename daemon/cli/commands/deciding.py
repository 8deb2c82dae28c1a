"""The inbox, and the person's answers to it."""

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.inputs import criteria_version_option, round_option
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_holder, as_person, as_reader, lease_option, task_argument
from verdictd.daemon.cli.wording import age
from verdictd.daemon.wording.events import Span
from verdictd.daemon.wording.steps import command_for
from verdictd.protocol.inbox import actions

_DETAIL_LINES_MAX = 8


@click.command("inbox")
@click.option("--here", is_flag=True, help="Only this folder's project. --project implies it.")
@click.option("-n", "--limit", type=click.IntRange(1), default=30, metavar="N", help="At most this many (30).")
@as_reader
def inbox(cli: CliSession, here: bool, limit: int) -> None:
    """Show what waits for your decision, in every project.

    Each entry says what happened, and gives the commands that answer it.

    \b
      verdictd inbox
      verdictd inbox --here --json
    """
    project = cli.required_project() if here or cli.is_project_named else None
    tasks = list(cli.items("list_tasks", limit, project=project, needs_user=True))
    total = cli.call("count_tasks", project=project)["needs_user"]
    alerts = cli.call("list_alerts", project=project)["items"]
    if cli.gave_json({"items": tasks, "has_more": total > len(tasks), "alerts": alerts}):
        return
    for alert in alerts:
        heading = f"! {alert['reason'].replace('_', ' ')}  {alert['project'] or ''}".rstrip()
        say(Span(heading, "asking"), Span(f"  {age(alert['since'])} ago", "faint"))
        screen.prose(alert["detail"])
        steps = [each.step for each in actions(alert["reason"])] if cli.is_person else []
        screen.hints(*((command_for(step, project=alert["project"]), step.to) for step in steps))
        say()
    if not (tasks or alerts):
        say("Nothing needs you.")
    for number, task in enumerate(tasks):
        name, entry = cli.name_of(task["task_id"]), task["inbox"]
        reason = Span(f"! {task['needs_user'].replace('_', ' ')}", "asking")
        say("\n" * bool(number), reason, "  ", Span(name, "command"), Span(f"  {age(entry['since'])} ago", "faint"))
        screen.prose(screen.one_line(task["title"]), "strong")
        screen.prose(entry["detail"], lines_max=_DETAIL_LINES_MAX)
        cli.advise(task, spaced=False)
    if total > len(tasks):
        say(Span(f"\n{total - len(tasks):,} more wait: raise --limit.", "faint"))


@click.command("accept")
@task_argument
@click.argument("evidence", required=False)
@click.option("-m", "--comment", help="Kept with the acceptance.")
@click.option("--done-by-user", is_flag=True, help="Close work that you reported yourself. It shows as not reviewed.")
@round_option
@criteria_version_option
@as_person
def accept(cli: CliSession, task: str, done_by_user: bool, **judged: object) -> None:
    """Accept reported work on your own judgement.

    EVIDENCE is what you saw that convinced you. A policy can require it.

    \b
      verdictd accept fix-login "Read the diff, and logged in with an old token"
    """
    outcome = "done-by-user" if done_by_user else "accepted"
    cli.tell(cli.call("accept", task_id=cli.find(task), outcome=outcome, **judged))


@click.command("rework")
@task_argument
@click.argument("reason")
@round_option
@criteria_version_option
@as_person
def rework(cli: CliSession, task: str, **judged: object) -> None:
    """Return reported work to its author.

    It counts toward the limit on returns, at which the task closes as failed.

    \b
      verdictd rework fix-login "A revoked token still gets in"
    """
    cli.tell(cli.call("request_rework", task_id=cli.find(task), **judged))


@click.command("fail")
@task_argument
@click.argument("reason")
@lease_option
@as_holder
def fail(cli: CliSession, task: str, reason: str, lease_id: str | None) -> None:
    """Close a task as failed.

    An agent can do so only with a task that it holds, and the person is then asked what comes next.

    \b
      verdictd fail fix-login "The provider has no way to refresh a token"
    """
    cli.tell(cli.call("mark_failed", task_id=cli.find(task), reason=reason, lease_id=lease_id))


@click.command("retry")
@task_argument
@as_person
def retry(cli: CliSession, task: str) -> None:
    """Have reported work reviewed again.

    The policy applies as it is now, and it costs no return.

    \b
      verdictd retry fix-login && verdictd wait fix-login
    """
    cli.tell(cli.call("retry_review", task_id=cli.find(task)))


@click.command("resolve")
@task_argument
@click.argument("action", type=click.Choice(["continue", "recheck", "dismiss"]))
@click.argument("comment", required=False)
@as_person
def resolve(cli: CliSession, task: str, action: str, comment: str | None) -> None:
    """Answer a task that stopped.

    `continue` drafts a successor with your comment, `recheck` also has the same work reviewed on it, and `dismiss`
    ends the matter.

    \b
      verdictd resolve fix-login continue "Leave the session store alone"
    """
    answered = cli.call("resolve_task", task_id=cli.find(task), action=action, comment=comment)
    cli.tell(answered)
    if answered.get("successor") and not cli.as_json:
        cli.tell(cli.call("get_task", task_id=answered["successor"])["task"])
