"""Notices, from a real daemon to a real command. `notify-send` is a stand-in, as there is no desktop."""

import json
import os
import signal

from tests.support.daemon import TestDaemon, path_without_agent_clis
from tests.support.project import Project
from tests.support.service import supervised

ALL_KINDS = ["task.claimed", "task.review.owed", "task.accepted", "task.needs_user"]


class Mailbox:
    """A named pipe that stays open, so that no line written to it is lost."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)
        self._lines = os.fdopen(os.open(path, os.O_RDWR))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._lines.close()

    def next(self):
        return self._lines.readline().rstrip("\n")

    def next_notice(self):
        return json.loads(self.next())

    def table(self, then="true", **keys):
        keys["command"] = ["sh", "-c", f"cat > {self.path}; {then}"]
        return "[notify]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def give_up(project, **fields):
    task_id = project.take(**fields)
    project.agent.call("mark_failed", task_id=task_id, reason="It cannot be done.")
    return task_id


def test_the_chosen_kinds_arrive_in_order_from_the_reload_that_asked_for_them(tmp_path):
    with Mailbox(tmp_path / "box") as box, supervised() as (daemon, reload), Project(daemon) as project:
        give_up(project)
        assert list(daemon.home.root.glob("notify-*")) == []
        plain = daemon.home.config.read_text()
        reload(plain + box.table(kinds=ALL_KINDS))
        accepted = project.review()["task_id"]
        blocker, blocked = project.draft(), project.draft()
        project.person.call("link_tasks", from_task_id=blocker, to_task_id=blocked, kind="blocks")
        project.person.call("drop_task", task_id=blocker, reason="Not wanted.")
        notices = [box.next_notice() for _ in ALL_KINDS]
        assert [(each["kind"], each["task_id"]) for each in notices] == list(
            zip(ALL_KINDS, [accepted, accepted, accepted, blocked], strict=True)
        )
        assert notices[-1]["needs_user"] == "blocker_closed"


def test_a_notice_is_repeated_until_it_is_delivered_and_no_task_waits_for_it(tmp_path):
    mood = tmp_path / "mood"
    mood.write_text("sleep 300")
    with Mailbox(tmp_path / "box") as box, TestDaemon(tables=box.table(f". {mood}")) as daemon:
        with Project(daemon) as project:
            first = give_up(project)
            notice = box.next_notice()
            assert (notice["task_id"], notice["needs_user"]) == (first, "failed")
            assert "It cannot be done." in notice["detail"]
            assert project.review()["status"] == "ACCEPTED"
            second = give_up(project)
        daemon.stop(signal.SIGKILL)
        mood.write_text(f"echo true > {mood}; exit 1")
        daemon.start()
        assert [box.next_notice(), box.next_notice()] == [notice, notice]
        assert box.next_notice()["task_id"] == second
        assert "notice_failed" in [entry["event"] for entry in daemon.log_entries()]
        daemon.stop()
        daemon.start()
        with Project(daemon, "other") as project:
            third = give_up(project)
        # The stop may have come before the second was noted as delivered. The first is never sent again.
        assert (task_id := box.next_notice()["task_id"]) in (second, third)
        assert task_id == third or box.next_notice()["task_id"] == third


def test_the_desktop_gets_text_as_text_even_while_the_command_fails(tmp_path):
    with Mailbox(tmp_path / "box") as box:
        (tmp_path / "notify-send").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {box.path}\n')
        (tmp_path / "notify-send").chmod(0o755)
        env = {"PATH": f"{tmp_path}:{path_without_agent_clis()}"}
        tables = '[notify]\ndesktop = true\ncommand = ["false"]'
        with TestDaemon(tables=tables, env=env) as daemon, Project(daemon) as project:
            task_id = give_up(project, title="-u <b>$(x)</b> & \\n")
            assert [box.next() for _ in range(5)][1:] == [
                "--",
                "verdictd: Needs you: failed",
                "-u &lt;b&gt;$(x)&lt;/b&gt; &amp; \\\\n",
                task_id,
            ]
