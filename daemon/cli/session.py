"""What the task commands share: the connection, the current project, names for tasks, and `--json`."""

import functools
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.signing_in import HOW_TO_BE_THE_PERSON, become_person
from verdictd.daemon.cli.wording import short_name, state_in_full, who
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.wording.events import Json, Span
from verdictd.daemon.wording.steps import for_the_shell, next_steps
from verdictd.protocol.limits import PAGE_ITEMS_MAX
from verdictd.protocol.refusals import Refused

_DEPENDS_ON_WHO = ("forbidden", "not_eligible")


class CliSession:
    def __init__(self, client: Client, project: str | None, *, as_json: bool = False, says_who: bool = False) -> None:
        self._client = client
        self.as_json = as_json
        here = client.call("whereabouts", project=project)
        self.project: str | None = here["project"]
        self.is_project_named = project is not None
        self.is_person: bool = here["caller_kind"] == "user"
        self.caller_name: str = here["caller_name"]
        self._who = who(here)
        self._acted_as = {"acted_as": here["caller_kind"]} if says_who else {}

    def call(self, tool: str, /, **arguments: Any) -> Any:
        try:
            result = self._client.call(tool, **arguments)
        except Refused as refusal:
            if refusal.code in _DEPENDS_ON_WHO and not self.is_person:
                problem = f"{refusal.problem} This ran as {self._who}.\n{HOW_TO_BE_THE_PERSON}"
                raise Refused(refusal.code, problem, *(step for step in refusal.steps if step.tool)) from None
            raise
        for notice in self._client.notices:
            say(Span(f"Note: {notice}", "warning"), err=True)
        return result

    def items(self, tool: str, /, limit: int = sys.maxsize, **arguments: Any) -> Iterator[Json]:
        """A list's items, through as many pages as it takes."""
        while limit > 0:
            page = self.call(tool, limit=min(limit, PAGE_ITEMS_MAX), **arguments)
            yield from page["items"]
            limit = limit - len(page["items"]) if page["next_cursor"] else 0
            arguments["cursor"] = page["next_cursor"]

    def required_project(self) -> str:
        if self.project is None:
            problem = "This folder is in no project. Run `verdictd init` here, or name one with --project."
            raise Refused("unknown_project", problem)
        return self.project

    def find(self, name: str) -> str:
        return str(self.call("find_task", name=name, project=self.project)["task_id"])

    def name_of(self, task_id: str) -> str:
        name = short_name(task_id, self.project)
        try:
            return name if self.find(name) == task_id else task_id
        except Refused:
            return task_id

    def typed(self, task_id: str) -> str:
        return shlex.quote(self.name_of(task_id))

    def task_in_full(self, task_id: str) -> Json:
        answer: Json = self.call("get_task", task_id=task_id, full=True)
        task = answer["task"]
        while offset := task.pop("next_offset", None):
            more = self.call("get_task", task_id=task_id, full=True, offset=offset)["task"]
            task |= {text: task[text] + more[text] for text in ("task_text", "report_text") if more[text]}
            task["next_offset"] = more.get("next_offset")
        task.pop("truncated", None)
        return answer

    def gave_json(self, value: Json) -> bool:
        """Every command passes its result through here, so here it also says as whom it acted."""
        if self.as_json:
            screen.print_json(value | self._acted_as)
        elif self._acted_as:
            say(Span(f"As {self._who}:", "faint"), err=True)
        self._acted_as = {}
        return self.as_json

    def tell(self, task: Json, steps: list[tuple[str, str]] | None = None) -> None:
        """Say where a task stands now, and what can be done next."""
        if self.gave_json(task):
            return
        name = self.name_of(task["task_id"])
        screen.prose(*state_in_full(task), indent=0, lead=Span(f"{name}  ", "strong"))
        if steps is None:
            self.advise(task, spaced=False)
        else:
            screen.hints(*steps)

    def advise(self, task: Json, *, spaced: bool = True) -> None:
        if task["needs_user"] and not self.is_person:
            screen.prose("Only the person can answer this, after `verdictd login` in their own terminal.", "warning")
        elif steps := next_steps(task, self.name_of(task["task_id"])):
            say("\n" * spaced, nl=False)
            screen.hints(*steps)


@contextmanager
def errors_as_json(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (Refused, SetupError) as error:
        if not as_json:
            raise
        code, message = (error.code, for_the_shell(error)) if isinstance(error, Refused) else ("setup", str(error))
        screen.print_json({"error": code, "message": message})
        sys.exit(1)


@contextmanager
def open_session(
    project: str | None, *, as_json: bool, lasting: bool = False, needs_person: bool = False
) -> Iterator[CliSession]:
    with errors_as_json(as_json), connect(lasting=lasting) as client:
        if needs_person:
            become_person(client, click.get_current_context().command_path)
        yield CliSession(client, project, as_json=as_json, says_who=lasting)


def as_reader(run: Callable[..., None], *, lasting: bool = False, needs_person: bool = False) -> Callable[..., None]:
    """Give a command `--project`, `--json`, and a `CliSession` as its first argument."""

    @json_option
    @project_option
    @functools.wraps(run)
    def command(project: str | None, as_json: bool, **arguments: Any) -> None:
        with open_session(project, as_json=as_json, lasting=lasting, needs_person=needs_person) as cli:
            run(cli, **arguments)

    return command


def as_holder(run: Callable[..., None]) -> Callable[..., None]:
    """Mark a write that an agent may make too. It never asks for the passphrase."""
    return as_reader(run, lasting=True)


def as_person(run: Callable[..., None]) -> Callable[..., None]:
    """Mark a command that only the person may run."""
    return as_reader(run, needs_person=True)


def _completions(find: Callable[[CliSession], list[str]], start: str, project: str | None = None) -> list[str]:
    try:
        with connect() as client:
            return [name for name in find(CliSession(client, project)) if name.startswith(start) and name.isprintable()]
    except Refused, SetupError:
        return []


def _projects(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    return _completions(lambda cli: [project["name"] for project in cli.items("list_projects")], start)


def task_names(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    def recent(cli: CliSession) -> list[str]:
        tasks = cli.items("list_tasks", PAGE_ITEMS_MAX, project=cli.project)
        return list(dict.fromkeys(short_name(task["task_id"], cli.project) for task in tasks))

    return _completions(recent, start, ctx.params.get("project"))


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option(
    "-p", "--project", metavar="NAME", help="Default: the current folder's.", shell_complete=_projects
)
task_argument = click.argument("task", shell_complete=task_names)
all_option = click.option("-a", "--all", "everywhere", is_flag=True, help="Every project, not only this folder's.")
lease_option = click.option("--lease-id", metavar="ID", help="What `claim` printed, if it ran in another session.")
