import pytest

from tests.support.project import Project, refused, says


def record(client, project, title="Storage", decision="Use `sqlite3`.", **fields):
    fields = {"kind": "adr", "body": f"## Context\nWe keep data.\n## Decision\n{decision}"} | fields
    return client.call("record_artifact", project=project.name, title=title, **fields)["id"]


def statuses(project, *ids):
    return [project.agent.call("get_artifact", id=each)["adr_status"] for each in ids]


def checked(project, task_id):
    return {item["id"]: item for item in project.agent.call("architecture_check", task_id=task_id)["items"]}


def finish(project, task_id, files=None):
    project.report(task_id, files)
    return project.wait(task_id)


def test_an_agents_adr_is_in_force_once_its_task_is_accepted(project):
    task_id = project.take()
    first, second = (record(project.agent, project, task_id=task_id) for _ in range(2))
    project.reviewer(says("rework", "no"))
    finish(project, task_id)
    assert statuses(project, first, second) == ["proposed", "proposed"]
    assert checked(project, project.draft()) == {}
    project.reviewer(says("accept"))
    project.review(task_id=task_id)
    assert statuses(project, first, second) == ["replaced", "in_force"]


def test_only_the_person_confirms(project):
    old = record(project.person, project)
    new = record(project.agent, project, "Postgres", supersedes=[old])
    with refused("forbidden"):
        project.agent.call("confirm_adr", id=new)
    assert statuses(project, old, new) == ["in_force", "proposed"]
    assert project.person.call("confirm_adr", id=new)["adr_status"] == "in_force"
    assert list(checked(project, project.draft())) == [new]
    for code, wrong in (("bad_transition", old), ("bad_transition", new), ("not_found", 10**9)):
        with refused(code):
            project.person.call("confirm_adr", id=wrong)


def test_bad_adrs_are_refused(project):
    note = record(project.agent, project, kind="note")
    for fields in (
        {"body": "Use it."},
        {"supersedes": [note]},
        {"supersedes": [2**63]},
        {"kind": "doc", "paths": ["a"]},
    ):
        with refused("invalid_argument"):
            record(project.agent, project, **fields)
    with refused("invalid_argument"):
        record(project.agent, project, kind="doc", paths=["src"])


def test_an_agent_cannot_end_an_adr_by_itself(project, daemon):
    adr = record(project.person, project)
    record(project.agent, project, kind="note", body="Forget it.")
    attempts = [record(project.agent, project, task_id=project.review()["task_id"])]

    project.policy(reviewers=["human"])
    reported = project.review()["task_id"]
    attempts.append(record(project.agent, project, "After the report", task_id=reported, supersedes=[adr]))
    assert list(checked(project, reported)) == [adr]
    project.person.call("accept", task_id=reported)

    with Project(daemon, f"{project.name}-other") as other:
        elsewhere = other.take()
        attempts.append(record(project.agent, project, task_id=elsewhere))
        assert finish(other, elsewhere)["status"] == "ACCEPTED"

    own = project.draft()
    project.person.call("delegate", task_id=own, executor="me")
    attempts.append(record(project.agent, project, task_id=own))
    project.repo.write({"mine.txt": "x"})
    project.person.call("submit_report", task_id=own, report="Done.")
    project.person.call("accept", task_id=own, outcome="done-by-user")
    assert statuses(project, adr, *attempts) == ["in_force", *["proposed"] * 4]


def test_an_acceptance_does_not_end_an_adr_that_came_into_force_after_the_report(project):
    project.policy(reviewers=["human"])
    earlier, task_id = record(project.agent, project), project.take()
    later = record(project.agent, project, task_id=task_id)
    finish(project, task_id)
    project.person.call("confirm_adr", id=earlier)
    project.person.call("accept", task_id=task_id)
    assert statuses(project, earlier, later) == ["in_force", "proposed"]


def test_a_proposal_goes_with_the_task_that_continues_its_own(project):
    task_id = project.take()
    adr = record(project.agent, project, task_id=task_id)
    project.agent.call("mark_failed", task_id=task_id, reason="stuck")
    project.person.call("resolve_task", task_id=task_id, action="continue")
    [successor] = project.person.call("list_tasks", project=project.name, status="DRAFT")["items"]
    project.review(task_id=successor["task_id"])
    assert statuses(project, adr) == ["in_force"]


def test_architecture_check_gives_the_adrs_for_the_touched_files(project):
    everywhere = record(project.person, project, "Naming", "Words. " * 9000)
    storage = record(project.person, project, paths=["db"])
    pages = record(project.person, project, "Pages", paths=["*.html"])
    task_id = project.take()
    assert list(checked(project, task_id)) == [everywhere, storage, pages]
    finish(project, task_id, {"db/open.py": "x", "other.py": "x"})
    found = checked(project, task_id)
    assert list(found) == [everywhere, storage]
    assert (found[storage]["look_for"], found[storage]["touched"]) == (["sqlite3"], ["db/open.py"])
    first = project.agent.call("architecture_check", task_id=task_id, limit=1)
    rest = project.agent.call("architecture_check", task_id=task_id, cursor=first["next_cursor"])
    assert [item["id"] for item in rest["items"]] == [storage]


@pytest.mark.parametrize(("answer", "ends_as"), [("none", "in_force"), ("F1: the task asks for this", "replaced")])
def test_the_reviewer_gets_the_same_adrs_and_must_answer_for_a_replacement(project, answer, ends_as):
    record(project.person, project, "Text", "Plain words only.", paths=["*.txt"])
    record(project.person, project, "Pages", "No scripts in pages.", paths=["*.html"])
    old = record(project.person, project, paths=["db"])
    task_id = project.take()
    record(project.agent, project, "Server", "Use a database server.", task_id=task_id, supersedes=[old])
    brief = project.folder / "brief"
    project.reviewer(f"cat > {brief}; {says('accept', answer)}")
    finish(project, task_id)
    decisions = ("Plain words only.", "Use `sqlite3`.", "Use a database server.", "No scripts in pages.")
    assert [decision in brief.read_text() for decision in decisions] == [True, True, True, False]
    assert statuses(project, old) == [ends_as]
