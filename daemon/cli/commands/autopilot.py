"""Starting, pausing and resuming autopilot."""

import sys
from contextlib import suppress

import click

from verdictd.daemon.cli import inputs, screen
from verdictd.daemon.cli.commands.drafting import free_slug
from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.following import Log
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, all_option, as_person, task_names
from verdictd.daemon.cli.waiting import exit_with_outcome
from verdictd.daemon.cli.wording import print_dispatch
from verdictd.daemon.wording.events import Json, Span
from verdictd.protocol.refusals import Refused

_TITLE_CHARS_MAX = 100
_INTERRUPTED = 130


@click.command("run")
@click.argument("text", required=False)
@inputs.check_option
@click.option("--executor", metavar="NAME", help="Default: the policy's, else the first agent CLI that is installed.")
@click.option("-t", "--task", metavar="TASK", shell_complete=task_names, help="Do this task, in place of a new one.")
@as_person
def run(cli: CliSession, text: str | None, checks: tuple[str, ...], executor: str | None, task: str | None) -> None:
    """Have an executor do one task now, and watch.

    TEXT says what must become true. The work is done in a folder of its own, reviewed, and if accepted put on
    autopilot's branch. It spends the executor's and the reviewer's tokens. Ctrl-C closes the task as failed.
    The exit code is that of `verdictd wait`, and 0 only once the work has landed.

    \b
      verdictd run "An expired token gives 401, not 500" -c "pytest tests/test_auth.py"
      verdictd run --task fix-login --executor codex
    """
    if bool(text and text.strip()) == bool(task) or (task and checks):
        raise click.UsageError("Pass TEXT, with any --check, or else --task.")
    if not cli.is_person:
        raise Refused("forbidden", "Only the person can start an executor, and VERDICTD_TOKEN is not theirs.")
    task_id = cli.find(task) if task else _draft(cli, text or "", checks)
    log = Log(cli, {"task_id": task_id}, back=0)
    try:
        cli.call("dispatch_task", task_id=task_id, executor=executor)
        while not _is_over(state := cli.call("wait_for_task", task_id=task_id, timeout_s=0)):
            if state["status"] == "ACCEPTED" and state.get("successor"):
                log.catch_up()
                task_id = state["successor"]
                log = Log(cli, {"task_id": task_id}, back=0)
            else:
                log.wait_and_print()
    except KeyboardInterrupt:
        _give_up(task_id)
        sys.exit(_INTERRUPTED)
    log.catch_up()
    if (landing := state.get("landing", {})).get("state") == "landed" and not cli.as_json:
        say()
        screen.prose(f"It is on {landing['branch']}: `git show {landing['commit'][:12]}`", "good", indent=0)
    exit_with_outcome(cli, state)


def _draft(cli: CliSession, text: str, checks: tuple[str, ...]) -> str:
    title = text.strip().splitlines()[0][:_TITLE_CHARS_MAX]
    fields = {"title": title, "task_text": text, "slug": free_slug(cli, title), "checks": checks}
    return str(cli.call("draft_task", project=cli.required_project(), **fields)["task_id"])


def _is_over(task: Json) -> bool:
    is_landing = task.get("landing", {}).get("state") in ("owed", "followed_up")
    return bool(task["needs_user"]) or (task["status"] in ("ACCEPTED", "FAILED", "DROPPED") and not is_landing)


def _give_up(task_id: str) -> None:
    # The first connection may be in the middle of a call.
    with connect() as client:
        for tool in ("drop_task", "mark_failed"):
            with suppress(Refused):
                client.call(tool, task_id=task_id, reason="The person interrupted `verdictd run`.")
                say(Span(f"\n{task_id} is closed.", "warning"), err=True)


@click.command("pause")
@all_option
@as_person
def pause(cli: CliSession, everywhere: bool) -> None:
    """Have autopilot start no more executors.

    Those that are running finish, and their work is reviewed and lands. `verdictd release TASK` ends one now.

    \b
      verdictd pause
      verdictd pause --all
    """
    _switch(cli, "pause_dispatch", everywhere)


@click.command("resume")
@all_option
@as_person
def resume(cli: CliSession, everywhere: bool) -> None:
    """Have autopilot go on after a pause.

    If it paused because the day's budget was spent, that budget is granted again.

    \b
      verdictd resume
    """
    _switch(cli, "resume_dispatch", everywhere)


def _switch(cli: CliSession, tool: str, everywhere: bool) -> None:
    """Pause or resume the current project, or all in which autopilot is on."""
    if everywhere:
        projects = [status["project"] for status in cli.call("dispatch_status")["items"]]
    else:
        projects = [cli.required_project()]
    statuses = [cli.call(tool, project=project) for project in projects]
    if not cli.gave_json({"items": statuses}):
        for status in statuses:
            print_dispatch(status, None)
        if not statuses:
            screen.say("Autopilot is on in no project.")
