"""What the person allows, changes and closes."""

from tests.support.project import refused


def intent(project, task_id):
    return project.agent.call("intent_status", task_id=task_id)


def test_an_agent_takes_the_persons_task_only_once_it_is_eligible(project):
    task_id = project.draft(ai_eligible=False)
    for tool, code in [("delegate", "not_eligible"), ("claim_task", "not_eligible"), ("amend_task", "forbidden")]:
        with refused(code):
            project.agent.call(tool, task_id=task_id, executor="inline", ai_eligible=True)
    with refused("task_exists"):
        project.draft(project.agent, task_id=task_id, ai_eligible=True)
    with refused("forbidden"):
        project.agent.call("drop_task", task_id=task_id, reason="too hard")
    assert project.person.call("amend_task", task_id=task_id, ai_eligible=True)["criteria_version"] == 1
    task = project.review(task_id=task_id)
    assert (task["created_by_kind"], task["done_by_kind"], task["closed_by_kind"]) == ("user", "agent", "daemon")


def test_the_same_text_again_changes_the_criteria_only_if_an_agent_wrote_it(project):
    task_id = project.draft(project.agent, task_text="Make it so.")
    amended = [project.person.call("amend_task", task_id=task_id, task_text="Make it so.") for _ in range(2)]
    assert [task["criteria_version"] for task in amended] == [2, 2]
    assert intent(project, task_id)["criteria"]["text_by"] == "user"


def test_intent_status_follows_the_task_and_its_criteria(project):
    project.policy(reviewers=["human"])
    task_id = project.draft(project.agent)
    assert [intent(project, task_id)[field] for field in ("state", "holder")] == ["proposed", None]
    project.take(task_id)
    project.person.call("amend_task", task_id=task_id, task_text="Make it better.")
    held = intent(project, task_id)
    assert (held["state"], held["holder"], held["criteria_version"]) == ("in_progress", "author", 2)
    assert held["criteria"].items() >= {"task_text": "Make it better.", "text_by": "user", "checks_by": "agent"}.items()
    project.report(task_id)
    assert intent(project, task_id)["state"] == "reported_unverified"
    project.person.call("accept", task_id=task_id, comment="Thanks")
    assert (intent(project, task_id)["state"], project.task(task_id)["closing_comment"]) == ("done", "Thanks")
    with refused("bad_transition"):
        project.person.call("amend_task", task_id=task_id, base="HEAD")


def test_the_persons_own_work_unblocks_and_ships_but_is_never_shown_as_reviewed(project):
    project.policy(reviewers=["human"])
    task_id, blocked = project.draft(ai_eligible=False), project.draft()
    project.person.call("link_tasks", from_task_id=task_id, to_task_id=blocked, kind="blocks")
    project.person.call("delegate", task_id=task_id, executor="me")
    project.repo.write({"app.txt": "by hand"})
    project.person.call("submit_report", task_id=task_id, report="Done.")
    with refused("self_acceptance"):
        project.person.call("accept", task_id=task_id)
    task = project.person.call("accept", task_id=task_id, outcome="done-by-user")
    assert (task["status"], task["accept_state"], task["done_by_kind"]) == ("ACCEPTED", None, "user")
    assert intent(project, task_id)["state"] == "done_manual"
    project.person.call("record_release", project=project.name, items=[task_id], ref="v1")
    assert project.task(task_id)["shipped"]["ref"] == "v1"
    assert project.agent.call("claim_task", project=project.name)["task_id"] == blocked


def test_a_new_base_has_the_same_work_reviewed_again(project):
    earlier = project.repo.git("rev-parse", "HEAD")
    project.repo.commit({"more.txt": "more\n"})
    project.policy(reviewers=["human"])
    task_id = project.review({"app.txt": "reported\n"}, checks=["grep reported app.txt"])["task_id"]
    project.repo.write({"app.txt": "edited since\n"})
    project.policy()
    with refused("invalid_argument"):
        project.person.call("amend_task", task_id=task_id, base="no-such-branch")
    project.person.call("amend_task", task_id=task_id, base="HEAD~1")
    task = project.wait(task_id)
    assert (task["status"], task["returns"], task["verdict"]["base"]) == ("ACCEPTED", 0, earlier)


def test_returned_work_may_be_reported_as_it_is_once_the_person_has_corrected_the_check(project):
    task_id = project.take(project.review(checks=["false"])["task_id"])
    with refused("empty_change"):
        project.report(task_id, {})
    project.person.call("amend_task", task_id=task_id, checks=["true"])
    project.report(task_id, {})
    assert project.wait(task_id)["status"] == "ACCEPTED"
