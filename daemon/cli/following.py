"""Printing events as they happen, with what running checks print."""

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession
from verdictd.daemon.cli.wording import clock, short_name
from verdictd.daemon.wording.events import Json, Span, describe, is_routine
from verdictd.protocol.limits import PAGE_ITEMS_MAX, WAIT_S_MAX

_OUTPUT_DELAY_S = 0.3
_NAME_WIDTH, _WHAT_WIDTH = 24, 14


class Log:
    def __init__(self, cli: CliSession, scope: Json, *, back: int) -> None:
        """`scope` has the `task_id` or the `project`. It starts `back` events before now."""
        self._desk, self._scope, self._names_tasks = cli, scope, not scope["task_id"]
        self._cursor = cli.call("log_start", count=back, **scope)["cursor"]
        self._watched: dict[str, Json] = {}
        """For each task in review, how far its output has been read."""
        self._unfinished_lines: dict[str, str] = {}

    def catch_up(self) -> None:
        for event in self._desk.items("list_events", cursor=self._cursor, **self._scope):
            self._print_event(event)

    def wait_and_print(self) -> None:
        # Output is no event, so it is asked for again and again, but only while something runs.
        wait = {"wait_s": _OUTPUT_DELAY_S if self._watched else WAIT_S_MAX, "limit": PAGE_ITEMS_MAX}
        events = self._desk.call("list_events", cursor=self._cursor, **wait, **self._scope)["items"]
        self.print_output()
        for event in events:
            self._print_event(event)
            if event["type"] == "ReviewStarted" or (event["via"] == "autopilot" and "executor" in event["payload"]):
                self.watch(event["task_id"])
                self.print_output()

    def watch(self, task_id: str) -> None:
        self._watched.setdefault(task_id, {})

    def _print_event(self, event: Json) -> None:
        self._cursor = str(event["seq"])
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
        for task_id, position in list(self._watched.items()):
            while True:
                read = self._desk.call("review_output", task_id=task_id, **position)
                position = self._watched[task_id] = {"review": read["review"], "offset": read["offset"]}
                self._print_lines(task_id, read["text"], is_last=not (read["text"] or read["is_running"]))
                if not read["text"]:
                    break
            if not read["is_running"]:
                del self._watched[task_id]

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
