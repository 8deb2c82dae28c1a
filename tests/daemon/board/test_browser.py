"""The board in headless Chromium. Only the reviewer's model is a script."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.board import HOSTILE, Board, for_the_person
from tests.support.project import Project, says
from tests.support.terminal import PASSPHRASE, choose_passphrase

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("These tests need `chromium` on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, a breach of the CSP, or a request to another host."""
    faults = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url))
        yield tab
    assert faults == []


def visit(page, project):
    page.goto(Board(project.person).link.replace("/#", f"/?project={project.name}#"))
    expect(page.locator(".columns")).to_be_visible()


def test_the_command_signs_one_browser_in(daemon, browser, page):
    link = daemon.cli("board", as_person=True, env={"BROWSER": "true"}).stdout.strip()
    page.goto((daemon.home.root / "board.html").as_uri())
    expect(page.locator(".columns")).to_be_visible()
    assert "enter" not in page.url
    page.reload()
    expect(page.locator(".columns")).to_be_visible()
    assert page.context.cookies() == []
    with browser.new_context() as other:
        tab = other.new_page()
        tab.goto(link)
        expect(tab.locator("#locked")).to_contain_text("already used")


def test_the_page_that_a_file_opens_asks_for_the_passphrase(own_daemon, page):
    with Project(own_daemon) as project:
        choose_passphrase(project)
        own_daemon.cli("board", env={"BROWSER": "true", "VERDICTD_TOKEN": project.person_token})
    page.goto((own_daemon.home.root / "board.html").as_uri())
    for typed, shown in (("a wrong guess", "#locked:has-text('not the passphrase')"), (PASSPHRASE, ".columns")):
        page.get_by_label("Passphrase").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(shown)).to_be_visible()


def test_a_task_moves_across_the_columns_by_itself(project, page):
    visit(page, project)
    task_id = project.draft(title="Cache prices")
    expect(page.locator("#draft")).to_contain_text("Cache prices")
    project.take(task_id)
    expect(page.locator("#in_progress")).to_contain_text("authorlease 15 min left")
    go = project.signal("go")
    project.reviewer(f"cat {go.path} >/dev/null\n{says('accept')}")
    project.report(task_id)
    expect(page.locator("#reported")).to_contain_text("In review")
    go.send()
    expect(page.locator("#verified")).to_contain_text("Cache prices")
    project.person.call("record_release", project=project.name, items=[task_id], ref="v3")
    expect(page.locator("#shipped")).to_contain_text("v3")
    expect(page.locator(".card")).to_have_count(1)


def test_updates_leave_typing_alone(project, page):
    earlier, task_id = for_the_person(project), for_the_person(project, title="Mine")
    visit(page, project)
    entry = page.locator(f'.entry[data-key="{task_id}"]')
    entry.get_by_role("button", name="Return").click()
    expect(entry).to_contain_text("Write the reason")
    page.keyboard.type("Add test.")
    for _ in " test.":
        page.keyboard.press("ArrowLeft")
    # One entry leaves, and more arrive than the inbox shows.
    project.person.call("accept", task_id=earlier)
    for number in range(11):
        for_the_person(project, title=f"Newer {number}")
    expect(page.locator("#inbox")).to_contain_text("Newer 10")
    page.keyboard.type(" a")
    expect(entry.get_by_role("textbox")).to_have_value("Add a test.")
    page.clock.set_fixed_time("2100-01-01")  # Long after the entry last moved.
    entry.get_by_role("button", name="Return").click()
    expect(page.locator("#returned")).to_contain_text("Mine")
    returned = next(event for event in project.events(task_id) if event["type"] == "ReworkRequested")
    assert (returned["via"], returned["payload"]["reason"]) == ("board", "Add a test.")


def test_a_second_click_does_not_accept_the_task_that_moved_up(project, page):
    first, second = for_the_person(project), for_the_person(project)
    page.clock.set_fixed_time("2100-01-01")
    visit(page, project)
    accept = page.get_by_role("button", name="Accept").first
    accept.click()
    expect(page.locator(".entry")).to_have_count(1)
    accept.click()
    expect(page.locator(".entry")).to_contain_text("changed under your pointer")
    assert [project.task(each)["status"] for each in (first, second)] == ["ACCEPTED", "REPORTED"]


def test_a_tasks_page_by_keyboard_with_hostile_text(project, page):
    project.reviewer(says("rework", HOSTILE))
    task = project.review({"app.txt": HOSTILE}, title=f"Quince {HOSTILE}", task_text=HOSTILE, checks=["cat app.txt"])
    visit(page, project)
    page.keyboard.press("/")
    page.keyboard.type("quince\n")
    expect(page.locator(".hit").first).to_contain_text("Returned")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    for section in ("#criteria", "#verdicts", "#checks", "#diff", "#timeline"):
        expect(page.locator(section)).to_contain_text('<img src=x onerror="document.title=1">')
    assert page.locator("#view main img, #view script").count() == 0
    page.locator("#checks summary").click()
    project.take(task["task_id"])
    expect(page.locator("#standing")).to_contain_text("In progress")
    expect(page.locator("#checks pre")).to_be_visible()
    expect(page.locator("#diff .added")).to_have_count(1)


def test_light_dark_and_phone_widths(project, page):
    for_the_person(project, title="long" * 100, files={"app.txt": "wide" * 200})
    visit(page, project)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    for opens, shows in ((".entry h3 a", "#diff table"), (".brand", ".columns")):
        page.click(opens)
        expect(page.locator(shows)).to_be_visible()
        for width in (320, 390, 800, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_page_says_when_the_daemon_is_gone(own_daemon, page):
    with Project(own_daemon) as project:
        visit(page, project)
    assert own_daemon.stop() == 0
    assert own_daemon.log_entries()[-1]["event"] == "stopped"
    expect(page.locator("#offline")).to_be_visible()
