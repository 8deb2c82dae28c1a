"""Policies, tokens, recurring tasks and ADRs, and the files that people type."""

import codecs
import re
from pathlib import Path

import pytest

POLICY = {
    "policy.toml": 'name = "Ours"\n[guidance]\ndraft = """one\ntwo"""\n[review]\nchecks = ["make test"]\n',
    "policy.json": '{"name": "Ours",\n"guidance": {"draft": "one\\ntwo"},\n"review": {"checks": ["make test"]}}\n',
}


def as_windows_saves(path, text):
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    return path


@pytest.mark.parametrize("name", POLICY)
def test_a_policy_file_may_have_a_bom_and_crlf(person, tmp_path, name):
    person("policy set", as_windows_saves(tmp_path / name, POLICY[name]))
    policy = person.json("policy show")["policy"]
    assert (policy["name"], policy["guidance"]["draft"]) == ("Ours", "one\ntwo")
    assert policy["review"]["checks"] == ["make test"]


def test_a_task_text_may_have_a_bom_and_crlf(person, tmp_path):
    person("add Spec -f", as_windows_saves(tmp_path / "spec.md", "# Goal\n\n- één\n"))
    assert person.json("show spec")["task"]["task_text"] == "# Goal\n\n- één"
    assert "is empty" in person("amend spec -f", as_windows_saves(tmp_path / "spec.md", "\n"), exits=2)
    (tmp_path / "old.md").write_bytes("one\néén".encode("latin-1"))
    assert "old.md, line 2: this is not UTF-8" in person("add Old -f", tmp_path / "old.md", exits=1)


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("p.toml", '[review]\n# chekcs = []\nchekcs = ["x"]\n', "p.toml, line 3: .*unknown field `chekcs`"),
        ("p.toml", 'name = "checks"\n\n[review]\nchecks = "x"\n', "p.toml, line 4: .*Expected `array`"),
        ("p.json", '{\n"review": {\n"max_returns": 0}}', "p.json, line 3: .*>= 1"),
        ("p.toml", "[review]\nchecks = 2027-01-01\n", "p.toml, line 2: .*Expected `array`"),
        ("p.toml", "[review]\nchecks = [x]\n", "p.toml.*line 2"),
        ("p.toml", 'checks = ["x"]\n', "p.toml, line 1: .*unknown field `checks`"),
        ("p.toml", "", "p.toml holds no settings"),
        ("p.json", "[1]", "p.json holds no settings"),
    ],
)
def test_a_bad_policy_is_refused_with_its_file_line_and_cause(person, tmp_path, name, text, complaint):
    before = person.json("policy show")
    assert re.search(complaint, person("policy set", as_windows_saves(tmp_path / name, text), exits=1))
    assert person.json("policy show") == before


def test_the_printed_policy_sets_the_same_policy(project, person, tmp_path):
    project.policy(checks=['echo "é\\n\x1b\x7f 😀"', "x" * 120], env={"A": "b"})
    before = person.json("policy show")["policy"]
    (tmp_path / "again.toml").write_text(person("policy"))
    person("policy set", tmp_path / "again.toml")
    assert person.json("policy show")["policy"] == before
    person("policy set --preset", "Evidence first")
    after = person.json("policy show")["policy"]
    assert after["enforce"]["accept_requires_evidence"] and after["review"] == before["review"]


def test_a_refused_edit_of_the_policy_is_kept(person, monkeypatch):
    monkeypatch.setenv("VISUAL", 'sh -c \'echo "A = 1" >> "$0"\'')
    kept = Path(re.search(r"policy set (\S+)`", person("policy edit", exits=1))[1])
    assert kept.read_text().endswith("A = 1\n")
    kept.unlink()
    monkeypatch.setenv("VISUAL", "sh -c 'echo tokens = 1000 >> \"$0\"'")
    person("policy edit")
    assert person.json("policy show")["policy"]["dispatch"]["per_day"]["tokens"] == 1000


def test_a_token_works_until_it_is_revoked(person, agent):
    created = person.json("token create nightly")
    agent.env["VERDICTD_TOKEN"] = created["token"]
    assert agent.json("add Mine")["created_by_name"] == "nightly"
    person("token revoke", created["token_id"])
    assert "revoked" in agent("list", exits=1)
    listed = person("token list")
    assert f"{created['token_id']}\tagent\trevoked\tnightly" in listed and created["token"] not in listed


def test_a_recurring_task_is_set_listed_and_stopped(person):
    assert person.json('recurring set deps "0 9 1 1 *" Update --ai -c true')["checks"] == ["true"]
    assert "0 9 1 1 * UTC\tUpdate" in person("recurring list")
    person("recurring stop deps")
    assert person.json("recurring list")["items"] == []


def test_a_proposed_adr_is_read_and_confirmed(project, person):
    body = "## Context\nFew queries.\n## Decision\nUse SQL."
    adr = project.agent.call("record_artifact", project=project.name, kind="adr", title="No ORM", body=body)
    assert person("adr list") == f"{adr['id']}\tproposed\tNo ORM\n"
    assert "Use SQL." in person("adr show", adr["id"])
    assert person("adr confirm", adr["id"]) == "in force  No ORM\n"
