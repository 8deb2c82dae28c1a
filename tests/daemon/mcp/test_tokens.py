import pytest

from tests.support.project import Project, refused
from tests.support.raw import RawBridge, RawSocket
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.journal.journal import open_journal
from verdictd.protocol.events import Record, TokenRevoked
from verdictd.protocol.identity import PERSON


def create(project, role="agent", label="bot"):
    return project.person.call("create_token", label=label, role=role)


def connect(project, token):
    return Client(project.daemon.home, token=token["token"])


@pytest.mark.parametrize("role", ["agent", "reviewer"])
def test_only_the_person_manages_tokens(project, role):
    token = create(project, role)
    with connect(project, token) as caller:
        for tool in ("create_token", "list_tokens", "revoke_token"):
            with refused("forbidden"):
                caller.call(tool, label="mine", role="user", token_id=token["token_id"])


def test_a_resent_create_gives_the_same_token_and_it_is_stored_nowhere(project):
    answers = []
    for key in ("first", "first", "second"):
        with RawSocket(project.daemon, token=project.daemon.user_token) as person:
            answers.append(person.call("create_token", f"{project.name} {key}", label=project.name))
    assert answers[0] == answers[1]
    assert answers[0]["token"] != answers[2]["token"]
    listed = [each for each in project.person.call("list_tokens", limit=200)["items"] if each["label"] == project.name]
    assert [each | {"token": answer["token"]} for each, answer in zip(listed, answers[1:], strict=True)] == answers[1:]
    secret, home = answers[0]["token"], project.daemon.home
    assert secret not in str(listed)
    for file in [home.log, *home.root.glob("journal.db*")]:
        assert secret[3:35].encode() not in file.read_bytes()


def test_one_token_is_one_caller_and_two_with_one_label_are_two(project):
    mine, other, task_id = create(project), create(project), project.draft()
    with connect(project, mine) as first, connect(project, mine) as again, connect(project, other) as namesake:
        first.call("claim_task", task_id=task_id)
        with refused("lease_held"):
            namesake.call("release_task", task_id=task_id)
        assert again.call("release_task", task_id=task_id)["claimed_by"] is None


def test_a_reviewer_accepts_only_what_it_never_held(project):
    project.policy(reviewers=["human"])
    task_id = project.draft()
    with connect(project, create(project, "reviewer")) as held, connect(project, create(project, "reviewer")) as fresh:
        held.call("claim_task", task_id=task_id)
        held.call("release_task", task_id=task_id)
        project.review(task_id=task_id)
        with refused("self_acceptance"):
            held.call("accept", task_id=task_id)
        assert fresh.call("accept", task_id=task_id)["closed_by_kind"] == "reviewer"


def test_revoking_ends_leases_and_connections_and_history_keeps_the_name(project):
    token, task_id = create(project, label="night shift"), project.draft()
    with (
        RawSocket(project.daemon, token=token["token"]) as holder,
        RawBridge(project.daemon, VERDICTD_TOKEN=token["token"]) as bridge,
    ):
        bridge.shake_hands()
        lease_id = holder.call("claim_task", task_id=task_id)["lease_id"]
        assert project.person.call("revoke_token", token_id=token["token_id"])["revoked_at"]
        assert project.task(task_id)["claimed_by"] is None
        assert holder.reader.readline() == b""
        assert bridge.call("list_tasks")["error"] == "unauthorized"
    with refused("lease_held"):
        project.report(task_id, lease_id=lease_id)
    assert [(event["type"], event["actor_name"]) for event in project.events(task_id)[1:]] == [
        ("Delegated", "night shift"),
        ("LeaseReleased", "user"),
    ]
    assert project.review(task_id=task_id)["status"] == "ACCEPTED"


def test_a_user_token_that_revokes_itself_gets_its_answer(project):
    token = create(project, "user")
    with RawSocket(project.daemon, token=token["token"]) as person:
        assert person.call("revoke_token", token_id=token["token_id"])["revoked_at"]
        assert person.reader.readline() == b""
    with refused("bad_transition"):
        project.person.call("revoke_token", token_id=token["token_id"])
    with refused("not_found") as refusal:
        project.person.call("revoke_token", token_id=token["token"])
    assert token["token"] not in refusal.value.message


async def test_leases_end_even_if_the_daemon_stopped_right_after_the_revocation(own_daemon):
    with Project(own_daemon) as project:
        token, task_id = create(project), project.draft()
        with connect(project, token) as holder:
            holder.call("claim_task", task_id=task_id)
    own_daemon.stop()
    with open_journal(own_daemon.home.journal) as journal:
        at = journal.task(task_id).updated_at
        revoked = Record(task_id="_general", event=TokenRevoked(token["token_id"]), at=at, actor=PERSON, via="cli")
        await journal.append([revoked], [])
    own_daemon.start()
    project.connect()
    with project:
        assert project.wait_for_event(task_id, "LeaseReleased")["actor_kind"] == "daemon"
