"""A daemon with something of everything in it, either small or large."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from benchmarks.history import LARGE, SMALL, daemon_with, task_id_of, wait_for_index
from benchmarks.sessions import on_socket
from benchmarks.texts import prose
from benchmarks.verdict import source_files
from tests.support.daemon import TestDaemon
from tests.support.project import Project
from verdictd.protocol.limits import TEXT_BYTES_MAX

ADR = "## Context\nWhy.\n## Decision\nKeep `this`.\n"
PLAIN = "p0"
"""A project of the history. It has no repository."""


@dataclass(frozen=True)
class Size:
    tasks: int
    text_bytes: int
    files: int
    """In the repository, of which a reviewed task changed a fifth."""
    many: int
    """Projects, tokens, recurring tasks, incidents, releases and ADRs; and one task's links, artifacts and usage."""


SIZES = (Size(SMALL, 1000, 50, 5), Size(LARGE, TEXT_BYTES_MAX, 5000, 1000))


class World:
    def __init__(self, stack: ExitStack, daemon: TestDaemon, size: Size) -> None:
        self.daemon, self.size = daemon, size
        self.text = prose(size.text_bytes // 4)[: size.text_bytes]
        self.person = stack.enter_context(on_socket(daemon, as_person=True))
        self.agent = stack.enter_context(daemon.agent(session="bench"))
        self.git = stack.enter_context(Project(daemon, files=(files := source_files(size.files))))
        self.git.policy(reviewers=["checks"], checks=["true"])
        self.heavy = self.draft(task_text=self.text)
        self.agent.call("delegate", task_id=self.heavy, executor="bench")
        for number in range(size.many):
            self._add_one_of_each(number)
        self.agent.call("submit_report", task_id=self.heavy, report=self.text)
        self.artifact = self.person.call("record_artifact", project=PLAIN, kind="spec", title="Long", body=self.text)
        self.reviewed = self.git.review(dict.fromkeys(list(files)[: size.files // 5], "changed = True\n"))["task_id"]
        self.git.repo.commit()
        wait_for_index(daemon)

    def _add_one_of_each(self, number: int) -> None:
        call, about = self.person.call, {"project": PLAIN, "task_id": self.heavy}
        call("register_project", name=f"extra-{number}", root_path=f"/nowhere/extra-{number}")
        call("link_tasks", from_task_id=self.heavy, to_task_id=task_id_of(number), kind="relates")
        call("link_tasks", from_task_id=task_id_of(number), to_task_id=self.heavy, kind="relates")
        call("record_artifact", **about, kind="note", title=f"Note {number}", body=prose(180))
        call("log_usage", **about, role="executor", source="headless", total_tokens=1000)
        call("record_incident", task_id=self.heavy, description=prose(50), lesson=prose(20))
        call("record_release", project=PLAIN, items=[f"item {number}"], ref=f"v{number}")
        call(
            "record_artifact", project="app", kind="adr", title=f"ADR {number}", body=ADR, paths=[f"src/part{number}/*"]
        )
        self.token()
        self.recurring()

    def draft(self, **fields: Any) -> str:
        return self.person.call("draft_task", **self.new_task() | fields)["task_id"]

    def new_task(self) -> dict[str, Any]:
        return {
            "project": PLAIN,
            "slug": (slug := token_hex(8)),
            "title": slug,
            "task_text": "Do.",
            "ai_eligible": True,
        }

    def taken(self) -> str:
        return self.agent.call("delegate", task_id=self.draft(), executor="bench")["task_id"]

    def reported(self) -> str:
        return self.agent.call("submit_report", task_id=self.taken(), report=self.text)["task_id"]

    def failed(self) -> str:
        return self.agent.call("mark_failed", task_id=self.taken(), reason="It cannot be done.")["task_id"]

    def left_to_the_person(self) -> str:
        self.git.policy(reviewers=["human"])
        return self.git.review()["task_id"]

    def token(self) -> str:
        return self.person.call("create_token", label="bench")["token_id"]

    def recurring(self) -> str:
        return self.person.call("set_recurring_task", **self.new_task(), cron="0 0 1 1 *")["recurring_id"]

    def proposed_adr(self) -> int:
        return self.agent.call("record_artifact", project=PLAIN, kind="adr", title=token_hex(8), body=ADR)["id"]

    def file(self, text: str) -> str:
        (path := self.daemon.folder / "input").write_text(text)
        return str(path)


@contextmanager
def worlds() -> Iterator[list[World]]:
    with ExitStack() as stack:
        yield [World(stack, stack.enter_context(daemon_with(size.tasks)), size) for size in SIZES]
