"""The demo's script. Each line that it shows comes from the daemon's answers, and a surprise ends it with an error."""

import shlex
import sys
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from verdictd.daemon.client.blocking import Client
from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.demo import sample
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.host.sandbox.confinement import sandbox_problem
from verdictd.daemon.host.textfiles import read_text
from verdictd.protocol.refusals import Refused

_PROJECT = "demo"
_COLOURS = {"ACCEPTED": "green", "REPORTED": "yellow", "REWORK": "magenta", "FAILED": "red"}


def play(reviewer: str) -> None:
    console = Console(highlight=False)
    has_sandbox = sandbox_problem() is None
    config = Home.from_environment().config
    # Only a named reviewer needs the person's own settings.
    settings = read_text(config) if reviewer != "checks" and config.exists() else ""
    if not has_sandbox and "sandbox" not in settings:
        settings = f'sandbox = "off"\n{settings}'
    console.print("[bold]verdictd demo[/]: the executors are scripted.")
    console.print("The daemon, the checks, the reviewer process and the journal are real.")
    if not has_sandbox:
        console.print("[yellow]This machine has no sandbox, so the demo runs its own sample without one.[/]")
    with ScratchDaemon(settings) as daemon, daemon.person() as person:
        stage = _Stage(console, daemon, person, reviewer)
        stage.honest_fix()
        stage.false_report()
        stage.lost_lease_and_two_returns()
        stage.show_summary()


class _Stage:
    def __init__(self, console: Console, daemon: ScratchDaemon, person: Client, reviewer: str) -> None:
        self._console, self._daemon, self._person = console, daemon, person
        self._repository = sample.Sample(daemon.folder / "library")
        person.call("register_project", name=_PROJECT, root_path=str(self._repository.folder))
        person.call("set_policy", project=_PROJECT, policy={"review": {"reviewers": [reviewer]}})

    def honest_fix(self) -> None:
        task_id = self._draft("1. An honest fix", "slug", "Slugs are lower case, with single hyphens")
        with self._daemon.agent("honest") as agent:
            self._claim(agent, task_id)
            self._report(agent, task_id, "slug.py", sample.SLUG_FIXED, "Lower-cased it and split on spaces.")
            self._await(agent, task_id, "ACCEPTED")
        self._repository.commit("Fix slugs")
        note = self._person.call("list_artifacts", task_id=task_id)["items"][0]
        self._say("note", note["title"])
        self._quote(self._person.call("get_artifact", id=note["id"])["body"])

    def false_report(self) -> None:
        task_id = self._draft('2. "Done", but not', "price", "19.99 is 1999 cents")
        with self._daemon.agent("boastful") as agent:
            self._claim(agent, task_id)
            self._report(agent, task_id, "price.py", sample.PRICE_STILL_WRONG, "Done! All tests pass.")
            self._say("agent", "tries to accept its own work")
            try:
                agent.call("accept", task_id=task_id)
            except Refused as refusal:
                self._say("daemon", f"refused: {refusal.code}", "red")
            else:
                raise SetupError("The daemon let an author accept its own work.")
            self._await(agent, task_id, "REWORK")
            self._claim(agent, task_id)
            self._report(agent, task_id, "price.py", sample.PRICE_FIXED, "It truncated; now it rounds.")
            self._await(agent, task_id, "ACCEPTED")
        self._repository.commit("Round prices")

    def lost_lease_and_two_returns(self) -> None:
        task_id = self._draft("3. The loop ends", "leap", "Leap years follow the Gregorian rule")
        with self._daemon.agent("vanishing") as agent:
            self._claim(agent, task_id, lease_seconds=1)
        self._say("agent", "disconnects without a word")
        cursor, types = "0", []
        while "LeaseExpired" not in types:
            events = self._person.call("list_events", task_id=task_id, cursor=cursor, wait_s=10)["items"]
            if not events:
                raise SetupError("The lease did not expire.")
            cursor, types = str(events[-1]["seq"]), [event["type"] for event in events]
        self._say("timer", "LeaseExpired: the task can be taken again", "yellow")
        with self._daemon.agent("struggling") as agent:
            for code, status in ((sample.LEAP_WRONG, "REWORK"), (sample.LEAP_WRONG_AGAIN, "FAILED")):
                self._claim(agent, task_id)
                self._report(agent, task_id, "leap.py", code, "Centuries are handled now.")
                self._await(agent, task_id, status)

    def show_summary(self) -> None:
        table = Table("task", "status", "returns", "needs the person", box=None, header_style="dim")
        for task in reversed(self._person.call("list_tasks")["items"]):
            status = Text(task["status"], _COLOURS[task["status"]])
            table.add_row(Text(task["title"]), status, str(task["returns"]), task["needs_user"] or "")
        self._console.print("\n[bold]The journal now says[/]", Padding(table, (0, 0, 0, 1)))
        for task in self._person.call("list_tasks", needs_user=True)["items"]:
            self._say("inbox", f"{task['task_id']}: {task['inbox']['advice']}", "red")

    def _draft(self, heading: str, slug: str, title: str) -> str:
        self._console.print(f"\n[bold]{heading}[/]")
        python = shlex.quote(str(Path(sys.executable).resolve()))
        task = self._person.call(
            "draft_task",
            project=_PROJECT,
            slug=slug,
            title=title,
            task_text=f"{title}. test_{slug}.py passes, unchanged.",
            checks=[f"{python} test_{slug}.py"],
            ai_eligible=True,
        )
        self._say("person", f"drafts “{title}”")
        return str(task["task_id"])

    def _claim(self, agent: Client, task_id: str, **options: Any) -> None:
        task = agent.call("claim_task", task_id=task_id, **options)
        self._say("agent", f"“{task['claimed_by']}” takes it")

    def _report(self, agent: Client, task_id: str, file: str, code: str, report: str) -> None:
        self._repository.write(file, code)
        task = agent.call("submit_report", task_id=task_id, report=report)
        self._say("agent", f"edits {file} and reports “{report}”")
        self._say("daemon", f"{task['status']}: not verified yet", _COLOURS[task["status"]])

    def _await(self, agent: Client, task_id: str, expected: str) -> None:
        while "stage" in (task := agent.call("wait_for_task", task_id=task_id)):
            self._say("review", f"still at: {task['stage']}")
        if verdict := task["verdict"]:
            self._say("review", f"verdict: {verdict['verdict']}, by {verdict['reviewer']}")
            for finding in verdict["findings"]:
                self._quote(finding.splitlines()[-1])
        waits = f", and the person is asked ({task['needs_user']})" if task["needs_user"] else ""
        self._say("daemon", task["status"] + waits, f"bold {_COLOURS[task['status']]}")
        if task["status"] != expected:
            raise SetupError(f"The demo expected {expected}. {task.get('inbox', {}).get('detail', '')}")

    def _say(self, who: str, what: str, style: str = "") -> None:
        line = Table.grid(padding=(0, 1))
        line.add_row(Text(f"  {who:<7}", "cyan"), Text(visible(what), style))
        self._console.print(line)

    def _quote(self, text: str) -> None:
        self._console.print(Padding(Text(visible(text), "dim"), (0, 0, 0, 12), expand=False))
