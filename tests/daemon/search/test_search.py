import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.project import Project, refused, says
from verdictd.protocol.limits import REPLY_BYTES_MAX, TEXT_BYTES_MAX


def search(project, query, /, **options):
    return project.agent.call("search_precedents", query=query, **{"project": project.name} | options)


def ids(found):
    return [hit["task_id"] for hit in found["tasks"]]


def test_every_kind_of_text_is_found_by_the_next_call(project):
    project.reviewer(says("rework", findings="The pelican overflows"))
    task_id = project.take(title="Feed walruses", task_text="Кормление моржей по расписанию")
    assert ids(search(project, "walrus")) == [task_id]
    assert search(project, "морж")["tasks"][0]["task_snippet"] == "Кормление [моржей] по расписанию"
    project.report(task_id, report="Rewrote parseHerringList.")
    assert search(project, "herrings")["tasks"][0]["report_snippet"] == "Rewrote [parseHerringList]."
    project.wait(task_id)
    found = search(project, "pelicans")
    assert found["tasks"][0]["findings_snippet"] == found["tasks"][0]["reason_snippet"] == "The [pelican] overflows"
    assert (found["tasks"][0]["status"], found["artifacts"]) == ("REWORK", [])

    note = project.agent.call("record_artifact", project=project.name, kind="note", title="Zoo", body="Otters swim")
    [hit] = search(project, "otter")["artifacts"]
    assert (hit["id"], hit["body_snippet"]) == (note["id"], "[Otters] swim")
    project.agent.call("record_incident", task_id=task_id, description="An ibex left " * 30, lesson="Shut gates")
    [hit] = search(project, "gate")["incidents"]
    assert (hit["lesson"], hit["description_length"], hit["description"][-1]) == ("Shut gates", 390, "…")
    assert search(project, "ibex", full=True)["incidents"][0]["description"] == "An ibex left " * 30


def test_replaced_criteria_are_not_found(project):
    task_id = project.draft(slug="same", title="Aardvark", task_text="badger")
    assert ids(search(project, "badger")) == [task_id]
    project.draft(slug="same", title="Aardvark", task_text="coyote")
    project.person.call("amend_task", task_id=task_id, title="Dingo")
    assert ids(search(project, "aardvark badger")) == []
    assert ids(search(project, "coyote")) == ids(search(project, "dingo")) == [task_id]


def test_a_document_appears_once_as_its_newest_version_that_matches(project):
    first, second, third = (
        project.agent.call("record_artifact", project=project.name, kind="spec", title="Plan", body=body)["id"]
        for body in ("emu emu ferret", "emu ferret", "emu")
    )
    assert first < second
    assert [(hit["id"], "version_label" in hit) for hit in search(project, "emu")["artifacts"]] == [(third, False)]
    assert [(hit["id"], "version_label" in hit) for hit in search(project, "ferret")["artifacts"]] == [(second, True)]


def test_filters_and_the_callers_project(daemon, project, monkeypatch):
    with Project(daemon, f"other-{project.name}") as other:
        word = f"gazelle{project.name}"
        mine, theirs = project.draft(title=word), other.take(title=word)
        for here, order in ((project, [mine, theirs]), (other, [theirs, mine])):
            monkeypatch.chdir(here.repo.path)
            with daemon.agent() as agent:
                assert ids(agent.call("search_precedents", query=word)) == order
    assert ids(search(project, word)) == [mine]
    assert ids(search(project, word, project=None, status="DELEGATED")) == [theirs]
    day = datetime.fromisoformat(project.task(mine)["created_at"]).astimezone(UTC).date()
    assert ids(search(project, word, since=str(day), until=str(day))) == [mine]
    assert ids(search(project, word, since=str(day + timedelta(1)))) == []
    assert ids(search(project, word, until=str(day - timedelta(1)))) == []
    with refused("invalid_argument"):
        search(project, word, since="yesterday")
    with refused("unknown_project"):
        search(project, word, project="no-such")


def test_any_text_is_a_query(project):
    task_id = project.draft(task_text="heron")
    for noise in ['"', "'; --", "NOT", "AND OR", "NEAR(a b)", "title:", "*", "^(", "\0", "-", "{x}", "😀", "\\"]:
        assert ids(search(project, f"{noise} heron {noise}")) == [task_id]
    for nothing in ("", " ", "the", '""'):
        assert search(project, nothing) == {"tasks": [], "artifacts": [], "incidents": []}


def test_the_largest_texts_and_queries_give_a_small_reply(project):
    long_text = "ibis " * (TEXT_BYTES_MAX // 5 - 2) + "jackal"
    task_id = project.draft(task_text=long_text)
    assert search(project, "jackal")["tasks"][0]["task_snippet"].endswith("ibis [jackal]")
    assert ids(search(project, long_text)) == [task_id]
    assert "only its beginning" in project.agent.notices[0]
    project.agent.call("record_incident", task_id=task_id, description='коала "' * 9000, lesson="коала " * 9000)
    for number in range(30):
        project.draft(title=f"{number} " + "я" * 490, task_text='коала "' * 100)
    arguments = {"query": "коала", "project": project.name, "limit": 1000, "full": True}
    reply = project.agent.request("tools/call", {"name": "search_precedents", "arguments": arguments})
    assert len(json.dumps(reply, ensure_ascii=False).encode()) < REPLY_BYTES_MAX
    found = json.loads(reply["content"][0]["text"])
    assert found["tasks"] and found["incidents"]


@pytest.mark.slow
def test_a_lost_or_damaged_index_is_built_again(own_daemon):
    with Project(own_daemon) as project:
        task_id = project.draft(title="Lemur")
        assert ids(search(project, "lemur")) == [task_id]
    own_daemon.stop()
    (own_daemon.home.root / "search.db").write_text("not a database" * 1000)
    own_daemon.start()
    with own_daemon.agent() as agent:
        answers = [agent.request("tools/call", {"name": "search_precedents", "arguments": {"query": "lemur"}})]
        assert not answers[0].get("isError") or "being built again" in answers[0]["content"][0]["text"]
        assert ids(agent.call("search_precedents", query="lemur")) == [task_id]
