import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.desk import Desk, all_option, at_desk, task_names
from verdictd.daemon.cli.history import describe, is_routine
from verdictd.daemon.cli.screen import Span, say
from verdictd.daemon.cli.wording import Json, clock, short_name
from verdictd.protocol.limits import PAGE_ITEMS_MAX, WAIT_S_MAX

_OUTPUT_DELAY_S = 0.3
_NAME_WIDTH, _WHAT_WIDTH = 24, 14


@click.command("log")
@click.option("-f", "--follow", is_flag=True, help="Keep printing, also what running checks print. Ctrl-C ends it.")
@click.option(
    "-t", "--task", metavar="TASK", shell_complete=task_names, help="Only this task, with its checks' output."
)
@click.option(
    "-n", "--limit", type=click.IntRange(0, 10_000), default=40, metavar="N", help="Start N events back (40)."
)
@all_option
@at_desk
def command(desk: Desk, follow: bool, task: str | None, limit: int, everywhere: bool) -> None:
    """Print what has happened, or follow it live.

    With --json it prints one object a line, lease renewals and other bookkeeping included.

    \b
      verdictd log -f
      verdictd log -f --task fix-login
    """
    task_id = desk.find(task) if task else None
    scope: Json = {"task_id": task_id, "project": None if everywhere or task_id else desk.project}
    cursor = desk.call("log_start", count=limit, **scope)["cursor"]
    log = _Log(desk, names_tasks=task_id is None)
    for event in desk.items("list_events", cursor=cursor, **scope):
        log.print_event(event)
        cursor = str(event["seq"])
    if task_id:
        log.watch(task_id)
    elif follow:
        for reviewed in desk.items("list_tasks", project=scope["project"], accept_state="reviewing"):
            log.watch(reviewed["task_id"])
    log.print_output()
    while follow:
        # Output is no event, so it is asked for again and again, but only while a review runs.
        wait_s = _OUTPUT_DELAY_S if log.watched else WAIT_S_MAX
        events = desk.call("list_events", cursor=cursor, wait_s=wait_s, limit=PAGE_ITEMS_MAX, **scope)["items"]
        log.print_output()
        for event in events:
            log.print_event(event)
            cursor = str(event["seq"])
            if event["type"] == "ReviewStarted":
                log.watch(event["task_id"])
                log.print_output()


class _Log:
    def __init__(self, desk: Desk, *, names_tasks: bool) -> None:
        self._desk, self._names_tasks = desk, names_tasks
        self.watched: dict[str, Json] = {}
        """For each task in review, how far its output has been read."""
        self._unfinished_lines: dict[str, str] = {}

    def watch(self, task_id: str) -> None:
        self.watched.setdefault(task_id, {})

    def print_event(self, event: Json) -> None:
        if self._desk.as_json:
            screen.print_json(event, indent=None)
        elif not is_routine(event):
            what, detail = describe(event)
            parts = [Span(clock(event["at"], seconds=True), "faint"), Span(what.text.ljust(_WHAT_WIDTH), what.style)]
            if self._names_tasks:
                is_of_task = "/" in event["task_id"]
                name = short_name(event["task_id"], self._desk.project) if is_of_task else event["project"] or ""
                parts.insert(1, Span(name.ljust(_NAME_WIDTH), "command"))
            screen.cut_line(parts, detail)

    def print_output(self) -> None:
        for task_id, position in list(self.watched.items()):
            while True:
                read = self._desk.call("review_output", task_id=task_id, **position)
                position = self.watched[task_id] = {"review": read["review"], "offset": read["offset"]}
                self._print_lines(task_id, read["text"], is_last=not (read["text"] or read["is_running"]))
                if not read["text"]:
                    break
            if not read["is_running"]:
                del self.watched[task_id]

    def _print_lines(self, task_id: str, text: str, *, is_last: bool) -> None:
        *lines, rest = (self._unfinished_lines.pop(task_id, "") + text).split("\n")
        if rest and is_last:
            lines.append(rest)
        elif rest:
            self._unfinished_lines[task_id] = rest
        source = f"{short_name(task_id, self._desk.project)} " if self._names_tasks else ""
        for line in lines:
            if self._desk.as_json:
                screen.print_json({"type": "ReviewOutput", "task_id": task_id, "line": line}, indent=None)
            elif line:
                say(Span(f"  {source}│ ", "faint"), line.removesuffix("\r"))
