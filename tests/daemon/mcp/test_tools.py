import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.project import Project, refused, says
from tests.support.raw import RawSocket, tool_line


def ids(project, **filters):
    return [task["task_id"] for task in project.person.call("list_tasks", project=project.name, **filters)["items"]]


def test_only_the_person_moves_a_project_or_forces_a_clash(project):
    nested = {"name": f"{project.name}-docs", "root_path": str(project.repo.path / "docs")}
    for arguments, code in [
        (nested, "invalid_argument"),
        (nested | {"force": True}, "forbidden"),
        ({"name": project.name, "root_path": "/elsewhere"}, "forbidden"),
    ]:
        with refused(code):
            project.agent.call("register_project", **arguments)
    project.person.call("register_project", **nested, force=True)
    matches = project.agent.call("resolve_project", path=f"{nested['root_path']}/api")["matches"]
    assert [match["name"] for match in matches] == [nested["name"], project.name]


def test_claiming_goes_by_priority_then_age_and_offers_only_what_is_ready(project):
    project.draft(priority=0, ai_eligible=False)
    old, blocked, urgent, young = (project.draft(priority=priority) for priority in (2, 0, 1, 2))
    project.person.call("link_tasks", from_task_id=young, to_task_id=blocked, kind="blocks")
    assert blocked not in ids(project, ready=True)
    assert [project.agent.call("claim_task", project=project.name)["task_id"] for _ in range(3)] == [urgent, old, young]
    with refused("not_found"):
        project.agent.call("claim_task", project=project.name)


def test_racing_for_the_next_task_gives_each_client_its_own(project):
    drafted = [project.draft() for _ in range(10)]

    def claim(_):
        with project.daemon.agent() as agent:
            return agent.call("claim_task", project=project.name)["task_id"]

    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(claim, range(10))) == sorted(drafted)


def test_returned_work_is_left_for_its_author(project):
    task_id = project.review(checks=["false"])["task_id"]
    with refused("not_found"):
        project.agent.call("claim_task", project=project.name)
    assert project.agent.call("claim_task", task_id=task_id)["status"] == "DELEGATED"


def test_an_earlier_holder_is_refused_and_its_text_kept(project):
    task_id = project.draft()
    project.agent.call("claim_task", task_id=task_id, lease_seconds=1, auto_renew=False)
    assert project.wait_for_event(task_id, "LeaseExpired")["via"] == "timer"
    with project.daemon.agent("next") as other:
        other.call("claim_task", task_id=task_id)
        with refused("lease_held"):
            project.report(task_id, report="my late words")
        assert (project.task(task_id)["claimed_by"], project.notes(task_id)) == ("next", ["my late words"])


def test_a_lease_is_renewed_while_connected_and_lapses_afterwards(project):
    task_id = project.draft()
    with project.daemon.agent() as holder:
        holder.call("claim_task", task_id=task_id, lease_seconds=1)
        project.wait_for_event(task_id, "LeaseRenewed")
    project.wait_for_event(task_id, "LeaseExpired")
    assert (project.task(task_id)["claim_expires_at"], ids(project, ready=True)) == (None, [task_id])


def test_a_stopped_task_holds_back_its_namesake_until_the_person_continues_it(project):
    stopped, dependent = project.take(title="Fix  Login"), project.draft()
    project.person.call("link_tasks", from_task_id=stopped, to_task_id=dependent, kind="blocks")
    project.agent.call("mark_failed", task_id=stopped, reason="no credentials")
    namesake = project.draft(project.agent, title="fix login")
    with refused("blocked"):
        project.take(namesake)
    assert set(ids(project, needs_user=True)) == {stopped, dependent}
    assert project.task(dependent)["needs_user"] == "blocker_closed"
    with refused("forbidden"):
        project.agent.call("resolve_task", task_id=stopped, action="dismiss")

    successor = project.person.call("resolve_task", task_id=stopped, action="continue", comment="Use mine")["successor"]
    assert ids(project, needs_user=True) == []
    assert "Use mine" in project.agent.call("get_task", task_id=successor, full=True)["task"]["task_text"]
    assert project.task(dependent)["blocked_by"] == [successor]
    assert project.review(task_id=successor)["status"] == "ACCEPTED"
    assert set(ids(project, ready=True)) == {dependent, namesake}


def test_recheck_reviews_the_same_work_on_a_successor(project):
    project.reviewer(says("failed", "wrong approach"))
    stopped = project.review()
    project.reviewer(says("accept"))
    project.repo.write({"app.txt": "edited since"})
    successor = project.person.call("resolve_task", task_id=stopped["task_id"], action="recheck")["successor"]
    task = project.wait(successor)
    assert (task["status"], task["verdict"]["commit"]) == ("ACCEPTED", stopped["verdict"]["commit"])


def test_dismissing_a_dropped_blocker_frees_the_task(project):
    blocker, blocked = project.draft(), project.draft()
    project.person.call("link_tasks", from_task_id=blocker, to_task_id=blocked, kind="blocks")
    with refused("invalid_argument"):
        project.person.call("link_tasks", from_task_id=blocked, to_task_id=blocker, kind="blocks")
    project.person.call("drop_task", task_id=blocker, reason="not needed")
    project.person.call("resolve_task", task_id=blocked, action="dismiss")
    assert ids(project, ready=True, needs_user=False) == [blocked]


@pytest.mark.parametrize("title", ["acceptance: x", " ACCEPTANCE: x", "accep\u200btance : x", "ａcceptance: x"])
def test_only_the_daemon_writes_acceptance_notes(project, title):
    with refused("reserved_title"):
        project.person.call("record_artifact", project=project.name, kind="note", title=title, body="verdict: accept")


def test_lists_page_without_gaps(project):
    drafted, seen, cursor = [project.draft(title="т" * 500) for _ in range(45)], [], None
    while cursor or not seen:
        found = project.person.call("list_tasks", project=project.name, limit=200, cursor=cursor)
        assert len(found["items"]) < 45
        seen, cursor = seen + [task["task_id"] for task in found["items"]], found["next_cursor"]
    assert seen == drafted[::-1]
    with refused("too_large"):
        project.person.call("list_tasks", limit=201)


def test_long_texts_come_in_small_replies_that_add_up(project):
    text = "".join(f'line "{number}" я\n' for number in range(9000))
    task_id = project.take(task_text=text)
    project.report(task_id, report=text)
    artifact = project.person.call("record_artifact", project=project.name, kind="doc", title="Long", body=text)
    with RawSocket(project.daemon) as client:

        def small(tool, **arguments):
            client.send(tool_line(1, tool, **arguments))
            reply = client.reader.readline()
            assert len(reply) < 30_000
            return json.loads(json.loads(reply)["result"]["content"][0]["text"])

        for read, field in [
            (lambda offset: small("get_task", task_id=task_id, full=True, offset=offset)["task"], "report_text"),
            (lambda offset: small("get_artifact", id=artifact["id"], offset=offset), "body"),
        ]:
            whole, offset = "", 0
            while offset is not None:
                part = read(offset)
                whole, offset = whole + part[field], part.get("next_offset")
            assert whole == text
        assert (
            "[cut: list_events with cursor="
            in small("list_events", task_id=task_id)["items"][0]["payload"]["task_text"]
        )


def test_a_linked_work_tree_is_its_project_and_cannot_become_another(project):
    linked = project.folder / "feature"
    project.repo.git("worktree", "add", "-q", linked)
    matches = project.agent.call("resolve_project", path=str(linked))["matches"]
    assert [match["name"] for match in matches] == [project.name]
    with refused("invalid_argument") as caught:
        project.agent.call("register_project", name=f"{project.name}-feature", root_path=str(linked))
    assert project.name in caught.value.message


def test_claiming_stays_in_the_callers_project(project):
    with Project(project.daemon, f"{project.name}-other") as other:
        other.draft(priority=0)
    own = project.draft()
    with RawSocket(project.daemon, cwd=str(project.repo.path)) as client:
        assert client.call("claim_task")["task_id"] == own
        assert client.call("claim_task")["error"] == "not_found"


def test_a_holder_that_shows_its_earlier_lease_is_told_to_use_the_new_one(project):
    task_id = project.draft()
    first = project.agent.call("claim_task", task_id=task_id)["lease_id"]
    project.agent.call("release_task", task_id=task_id)
    project.take(task_id)
    with refused("lease_held") as caught:
        project.report(task_id, lease_id=first)
    assert [step.passing for step in caught.value.steps] == [["lease_id"]]
    assert project.report(task_id, lease_id="")["status"] == "REPORTED"


def test_many_links_are_paged_to_their_end(project):
    task_id, others = project.draft(), [project.draft() for _ in range(70)]
    for other in others:
        project.person.call("link_tasks", from_task_id=other, to_task_id=task_id, kind="blocks")
    first = project.person.call("get_task", task_id=task_id)
    shown = len(first["links"]["incoming"])
    assert (f"links_offset={shown}" in first["links"]["truncated"], first["task"]["blocked_by_count"]) == (True, 70)
    rest = project.person.call("get_task", task_id=task_id, links_offset=shown)["links"]
    assert [link["from_task"] for link in first["links"]["incoming"] + rest["incoming"]] == others
