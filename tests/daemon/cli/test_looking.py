"""Reading tasks, work trees and logs, in a pipe and on a terminal."""

import json
import re
import subprocess

from rich.cells import cell_len

from tests.support.project import says
from verdictd.daemon.host.home import VERDICTD
from verdictd.protocol.limits import REPLY_BYTES_MAX

NASTY = "a\x1b]0;title\x07\x1b[2J\x9b1m\r\u202eb"
OUR_STYLES = re.compile(r"\x1b\[(?:0|1|2|3\d)m")


def test_list_filters_and_pages(project, person):
    for number in range(70):
        project.draft(ai_eligible=number % 2 == 0)
    person("drop t1")
    assert len(person.json("list -n 69")["items"]) == 69
    assert [person.json(f"list -n {limit}")["has_more"] for limit in (69, 70)] == [True, False]
    assert len(person.json("list -n 99 --open --ai")["items"]) == 34
    assert person("list -s dropped").split("\t")[1:3] == ["dropped", "Task t1"]


def test_status_says_how_the_work_tree_differs_from_the_accepted_work(project, person):
    project.review({"app.txt": "two\n", "kept.txt": "x\n"})
    assert "It equals the work of t1" in person("status")
    project.repo.commit()
    assert person.json("status")["work_tree"]["files"] == []
    project.repo.write({"app.txt": "three\n", "new.txt": "x\n", ".env": "KEY=1\n"})
    (project.repo.path / "kept.txt").unlink()
    before = project.repo.git("status", "--porcelain")
    drift = person.json("status")["work_tree"]
    assert {file["path"]: file["change"] for file in drift["files"]} == {
        "app.txt": "M",
        "kept.txt": "D",
        "new.txt": "A",
    }
    assert drift["not_compared"] == [".env"]
    assert "3 files changed since t1" in person("status")
    assert project.repo.git("status", "--porcelain") == before


def test_long_texts_and_diffs_come_whole_through_small_replies(project, person):
    text, lines = "критерий " * 9000, "".join(f'line "{number}"\n' for number in range(9000))
    task_id = project.review({"app.txt": lines}, task_text=text)["task_id"]
    shown = person.json("show t1 --diff")
    assert shown["task"]["task_text"] == text
    assert shown["diff"]["text"].endswith("".join(f"+{line}" for line in lines.splitlines(keepends=True)))
    reply = project.person.request("tools/call", {"name": "task_diff", "arguments": {"task_id": task_id}})
    assert len(json.dumps(reply)) < REPLY_BYTES_MAX


def test_log_follows_the_output_of_a_check_while_it_runs(project, person):
    task_id = project.take(checks=["printf 'first\\033[2J\\n'; sleep 600"])
    env = project.daemon.env | {"VERDICTD_TOKEN": project.daemon.user_token}
    with subprocess.Popen(
        [*VERDICTD, "log", "-f", "--task", task_id], env=env, stdout=subprocess.PIPE, text=True
    ) as log:
        try:
            assert "drafted" in log.stdout.readline()
            project.report(task_id)
            assert next(line for line in log.stdout if "│ first" in line) == "  │ first\\u001b[2J\n"
            person('fail t1 "Too slow"')
            assert "Too slow" in next(line for line in log.stdout if "failed" in line)
        finally:
            log.terminate()
    assert [json.loads(line)["type"] for line in person("log -n 1 --json").splitlines()] == ["Failed"]


def test_search_finds_a_task_by_its_words(project, person):
    project.draft(task_text="The zeppelins must land.")
    assert "[zeppelins]" in person("search zeppelin -p", project.name)
    project.person.call("record_incident", description="The gondola came loose.", lesson="Check the ropes.")
    assert "gondola came loose" in person("search gondola")  # It belongs to no project.
    assert person("search xylophone") == "Nothing was found.\n"


def test_on_a_terminal_text_fits_and_only_our_own_colours_get_through(project, terminal):
    project.policy(max_returns=1, checks=["printf 'x\\033[2J'"])
    project.reviewer(says("rework", NASTY.replace("\r", "")))
    task_id = project.take(title=f"{NASTY} {'漢字' * 60}", task_text=f"{NASTY} {'word ' * 80}")
    project.report(task_id, {"app.txt": NASTY}, report=f"{NASTY}\nVerdict")
    project.wait(task_id)
    for line in ("list", "status", "show t1 --diff", "inbox --here", "log --task t1"):
        written = terminal(line, COLUMNS="80")
        plain = OUR_STYLES.sub("", written)
        assert plain != written and "\\u001b" in plain, written
        assert all(row.isprintable() and cell_len(row) <= 80 for row in plain.split("\n")), plain
    assert "\x1b" not in terminal("list", NO_COLOR="1")


def test_list_loads_nothing_heavy(project, terminal):
    project.draft()
    loaded = set(re.findall(r"\| +([\w.]+)$", terminal("list", python=["-X", "importtime"]), re.MULTILINE))
    assert "click" in loaded
    assert not loaded & {"rich.console", "msgspec", "anyio", "trio", "mcp", "structlog", "sqlite3", "tomllib"}


def test_the_shell_completes_task_names(project, person):
    project.draft(slug="fix-login"), project.draft(slug="other")
    (project.folder / "bin").mkdir()
    (program := project.folder / "bin/verdictd").write_text(f'#!/bin/sh\nexec {" ".join(VERDICTD)} "$@"\n')
    program.chmod(0o755)
    script = f"""{person("completion bash")}
        COMP_WORDS=(verdictd show fi); COMP_CWORD=2; _verdictd_completion {program}; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], env=project.daemon.env, text=True) == "fix-login\n"


def test_help_groups_the_commands_and_a_slip_gets_a_suggestion(person):
    assert re.search(r"Decide:\n  inbox +Show what waits", person("--help"))
    assert "'status'" in person("stauts", exits=2)


def test_a_returns_output_is_not_flattened_into_one_line_in_a_pipe(project, person):
    project.review(checks=["seq 1 2000; false"])
    shown = person("show t1").splitlines()
    assert (max(map(len, shown)) < 300, any(line.strip() == "2000" for line in shown)) == (True, True)
