import pytest

from tests.support.project import refused
from verdictd.daemon.client.blocking import Client

RULE = {"slug": "deps", "cron": "0 9 * * MON", "title": "Update", "task_text": "Update the dependencies."}


def rules(project):
    return project.person.call("list_recurring_tasks", project=project.name)["items"]


def next_draft(project, after_seq):
    while True:
        for event in project.person.call("list_events", project=project.name, cursor=str(after_seq), wait_s=30)[
            "items"
        ]:
            after_seq = event["seq"]
            if event["type"] == "TaskDrafted":
                return event


def test_instances_inherit_from_the_rule_and_follow_one_another(project):
    rule = RULE | {"cron": "* * * * * *", "checks": ["true"], "ai_eligible": True, "priority": 1}
    token = project.person.call("create_token", label="Ada", role="user")["token"]
    with Client(project.daemon.home, token=token) as ada:
        recurring_id = ada.call("set_recurring_task", project=project.name, **rule)["recurring_id"]
    first = next_draft(project, 0)
    task = project.agent.call("get_task", task_id=first["task_id"], full=True)["task"]
    inherited = {"checks": ["true"], "ai_eligible": True, "priority": 1, "recurring_id": recurring_id}
    assert task.items() >= (inherited | {"created_by_kind": "user", "created_by_name": "Ada"}).items()
    assert first["via"] == "timer"
    assert [(each["last_task_id"], each["next_at"]) for each in rules(project)] == [(first["task_id"], None)]

    assert project.review(task_id=first["task_id"])["status"] == "ACCEPTED"
    second = next_draft(project, first["seq"])
    assert second["seq"] > project.wait_for_event(first["task_id"], "Accepted")["seq"]
    project.person.call("stop_recurring_task", recurring_id=recurring_id)
    assert (rules(project), project.task(second["task_id"])["status"]) == ([], "DRAFT")
    with refused("not_found"):
        project.person.call("stop_recurring_task", recurring_id=recurring_id)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("cron", "every monday"),
        ("cron", "0 9 30 2 *"),
        ("cron", "0 9 * * MON/0"),
        ("time_zone", "Mars/Olympus"),
        ("time_zone", "Europe"),
        ("time_zone", ""),
        ("slug", "Deps"),
        ("title", " "),
    ],
)
def test_a_bad_rule_is_refused_by_field(project, field, value):
    with refused("invalid_argument") as refusal:
        project.person.call("set_recurring_task", project=project.name, **RULE | {field: value})
    assert f"`{field}`" in refusal.value.message
    assert rules(project) == []


def test_only_the_person_sets_lists_or_stops_one(project):
    for tool in ("set_recurring_task", "list_recurring_tasks", "stop_recurring_task"):
        with refused("forbidden"):
            project.agent.call(tool, project=project.name, recurring_id=f"{project.name}/deps", **RULE)
