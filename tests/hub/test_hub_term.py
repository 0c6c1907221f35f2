"""A whole term on a real Hub, in Chromium. Screenshots of each step are left in pytest's folder."""

import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from wristdata.simulator import simulate_dataset

CHAPTER, EXERCISE, QUESTION = "05_hmm", "mean_bout_minutes", "perfect_emissions"
TEACHER, FIRST, SECOND = "teacher", "student_001", "S002"
WRONG = f"def {EXERCISE}(transition, window_seconds): return 1 / (1 - np.diag(transition))"
RIGHT = WRONG.replace("1 / (", "window_seconds / 60 / (")
WRITTEN = "Each tree has seen those very windows."
COMMENT = "Right about the trees. Now say what the smoother does."
PATIENCE_MS = 120_000


class Person:
    def __init__(self, browser, hub, login, password=None):
        self.hub, self.login, self.shots = hub, login, 0
        self.page = browser.new_context(viewport={"width": 1400, "height": 900}).new_page()
        self.page.context.set_default_timeout(PATIENCE_MS)
        self.page.goto(hub.url)
        self.page.fill("#username_input", login.lower())
        self.page.fill("#password_input", password or hub.password(login))
        self.page.click("#login_submit")

    def screenshot(self, step):
        self.shots += 1
        path = self.hub.log.with_name(f"{self.login}-{self.shots}-{step}.png")
        self.page.screenshot(path=path)


class Instructor(Person):
    def press(self, row, column):
        """Click a button in one of Formgrader's tables, and return the log that it shows."""
        self.page.locator("tr", has_text=row).locator(f"td.{column} a").click()
        dialog = self.page.locator("#success-modal, #error-modal")
        expect(dialog).to_have_class(re.compile(r"\bin\b"))
        log = dialog.inner_text()
        assert dialog.get_attribute("id") == "success-modal", log
        self.screenshot(column)
        dialog.get_by_text("OK", exact=True).click()
        expect(dialog).to_have_count(0)
        return log

    def follow(self, *links):
        for link in links:
            self.page.get_by_role("link", name=link, exact=True).first.click()

    def mark(self, question, points, comment):
        # The fields are drawn first, but save nothing until the page has fetched the marks.
        self.page.wait_for_function(
            "window.formgrader?.grades?.loaded && window.formgrader.comments?.loaded"
        )
        saved = lambda response: response.request.method == "PUT" and response.ok  # noqa: E731
        for field, value in ((f"input#{question}", str(points)), (f"#{question}-comment", comment)):
            with self.page.expect_response(saved):
                self.page.fill(field, value)
                self.page.locator(field).blur()


class Student(Person):
    def assignment_list(self):
        expect(self.page.locator(".jp-Notebook").first).to_be_attached()
        self.page.get_by_role("menuitem", name="Nbgrader").click()
        self.page.get_by_role("menuitem", name="Assignment List").click()

    def fetch(self):
        self.assignment_list()
        self.page.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
        self.page.locator("#fetched_assignments_list").get_by_text(CHAPTER).first.click()
        self.screenshot("fetched")

    def open_chapter(self):
        self.page.locator("#fetched_assignments_list").get_by_text(CHAPTER).last.click()
        self.notebook = self.page.get_by_role("tabpanel", name=f"{CHAPTER}.ipynb")
        expect(self.notebook).to_contain_text("Checker()")
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("Idle")

    def cell(self, text):
        """Scroll down, as JupyterLab may draw only the cells in view, to the cell with `text`."""
        cell = self.notebook.locator(".jp-Cell", has_text=text).first
        for _ in range(300):
            if cell.is_visible():
                break
            self.notebook.locator(".jp-WindowedPanel-outer").evaluate("e => e.scrollBy(0, 400)")
            self.page.wait_for_timeout(100)
        cell = self.notebook.locator(
            f'[data-windowed-list-index="{cell.get_attribute("data-windowed-list-index")}"]'
        )
        cell.scroll_into_view_if_needed()
        return cell

    def run(self, cell, typed=None):
        if "jp-MarkdownCell" in cell.get_attribute("class"):
            cell.locator(".jp-RenderedMarkdown").dblclick()
        cell.locator(".cm-content").click()
        if typed:
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(typed)
        self.page.keyboard.press("Control+Enter")
        return cell

    def save(self):
        with self.page.expect_response(
            lambda response: response.request.method == "PUT" and f"{CHAPTER}.ipynb" in response.url
        ):
            self.page.keyboard.press("Control+s")

    def wait_for_autosave(self, text):
        """Fails on JupyterLab's own interval of two minutes."""
        notebook = self.hub.home(self.login) / CHAPTER / f"{CHAPTER}.ipynb"
        for _ in range(120):
            if text in notebook.read_text(encoding="utf-8"):
                return
            self.page.wait_for_timeout(500)
        pytest.fail("the answer was not saved")

    def submit(self):
        self.assignment_list()
        self.page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
        expect(self.page.locator("#submitted_assignments_list")).to_contain_text("UTC")
        self.screenshot("submitted")

    def read_feedback(self):
        self.assignment_list()
        submitted = self.page.locator("#submitted_assignments_list")
        submitted.get_by_role("button", name="Fetch Feedback").click()
        submitted.get_by_text("view feedback").click()
        self.page.locator(".jp-DirListing-item", has_text=f"{CHAPTER}.html").dblclick()
        feedback = self.page.frame_locator(".jp-HTMLViewer iframe").locator("body")
        expect(feedback).to_contain_text(self.login)
        self.screenshot("feedback")
        return feedback.inner_text()


@pytest.fixture(scope="module")
def hub(command):
    roster = command.log.with_name("roster.csv")
    roster.write_text(f"Username;First name;Last name\n{FIRST};Student;001\n", encoding="utf-8")
    recordings = command.folder.with_name("recordings")
    simulate_dataset(recordings, people=3, hours=4)
    with command.running("--instructor", TEACHER, "--roster", roster, "--data", recordings):
        roster.write_text(f"id\n{FIRST}\n{SECOND}\n", encoding="utf-8")
        added = command("add", "--roster", roster)
        assert "New on the roster: 1." in added.stdout, added.stderr
        yield command


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Formgrader's marking page would fetch MathJax from the internet.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


def answer_wrongly_then_rightly(student):
    student.run(student.cell("check = Checker()"))
    answer = student.run(student.cell(f"def {EXERCISE}"), WRONG)
    check = student.run(student.cell(f'check("{EXERCISE}")'))
    expect(check).to_contain_text("These are lengths in windows")
    student.screenshot("diagnosis")
    student.run(answer, RIGHT)
    expect(student.run(check)).to_contain_text("It passes these examples")


def move_the_slider(student):
    cell = student.run(student.cell("def smooth_two_states"))
    picture = cell.locator(".jp-OutputArea img")
    before = picture.get_attribute("src")
    cell.locator(".noUi-handle").press("Home")
    expect(cell.locator(".widget-readout")).to_have_text("0.5")
    expect(picture).not_to_have_attribute("src", before)
    picture.scroll_into_view_if_needed()
    student.screenshot("slider")
    assert picture.get_attribute("src").startswith("data:image/png;base64,")


def use_the_shared_data(student):
    cell = student.run(student.cell("open_dataset().table()"))
    expect(cell.locator(".jp-OutputArea")).to_contain_text("Simulated")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
    assert not (student.hub.home(student.login) / ".cache/wristlab").exists()


def reach_neither_the_other_nor_formgrader(student):
    hub, page = student.hub, student.page.context.new_page()
    work = f"/user/{FIRST}/files/{CHAPTER}/{CHAPTER}.ipynb"
    for path in (work, f"/user/{FIRST}/lab", "/services/course/formgrader", "/hub/admin"):
        assert page.goto(hub.url + path).status in (403, 404), path
    assert page.goto(f"{hub.url}/user/{SECOND}/formgrader").status == 404
    page.close()
    student.page.get_by_role("menuitem", name="Nbgrader").click()
    expect(student.page.locator(".lm-Menu")).to_have_text("Assignment List")
    student.page.keyboard.press("Escape")


def grade_and_mark(teacher):
    teacher.follow("Manage Assignments")
    assert "2 students have submitted" in teacher.press(CHAPTER, "collect")
    teacher.page.locator("tr", has_text=CHAPTER).locator("td.num-submissions a").click()
    for login in (FIRST, SECOND):
        assert f"{login}, {CHAPTER}: graded" in teacher.press(login, "autograde")
    teacher.follow("Manage Students", "001, Student", CHAPTER, CHAPTER)
    expect(teacher.page.get_by_role("main")).to_contain_text(WRITTEN)
    teacher.mark(QUESTION, 1.5, COMMENT)
    teacher.screenshot("marking")
    teacher.page.goto(f"{teacher.hub.url}/services/course/formgrader")
    teacher.press(CHAPTER, "generate-feedback")
    teacher.press(CHAPTER, "release-feedback")


@pytest.fixture(scope="module")
def feedback(hub, browser):
    """Goes through the term, and gives what each student reads at its end."""
    teacher = Instructor(browser, hub, TEACHER)
    first, second = Student(browser, hub, FIRST), Student(browser, hub, SECOND)
    teacher.press(CHAPTER, "release")

    first.fetch()
    first.open_chapter()
    answer_wrongly_then_rightly(first)
    move_the_slider(first)
    use_the_shared_data(first)
    first.run(first.cell("YOUR ANSWER HERE"), WRITTEN)
    first.save()
    first.submit()

    second.fetch()
    second.open_chapter()
    second.run(second.cell(f"def {EXERCISE}"), WRONG)
    second.wait_for_autosave(WRONG)
    second.submit()
    reach_neither_the_other_nor_formgrader(second)

    grade_and_mark(teacher)
    return {student.login: student.read_feedback() for student in (first, second)}


def test_each_student_reads_their_own_feedback(feedback):
    assert COMMENT in feedback[FIRST] and SECOND not in feedback[FIRST]
    assert "These are lengths in windows" not in feedback[FIRST]
    assert "These are lengths in windows" in feedback[SECOND]
    assert COMMENT not in feedback[SECOND] and FIRST not in feedback[SECOND]


def test_the_gradebook_has_the_marks_under_the_rosters_ids(hub, feedback):
    scores = """select student_id, sum(coalesce(manual_score, auto_score, 0)) from grade
        join submitted_notebook n on n.id = grade.notebook_id
        join submitted_assignment a on a.id = n.assignment_id group by student_id"""
    with closing(sqlite3.connect(hub.folder / "course/gradebook.db")) as book:
        assert dict(book.execute(scores)) == {FIRST: 2 + 1.5, SECOND: 0}


def test_a_student_with_a_shell_reads_nothing_private(hub, feedback):
    course, exchange = hub.folder / "course", hub.folder / "exchange/wristlab"
    notebook = f"{CHAPTER}/{CHAPTER}.ipynb"
    private = [
        *(
            root / part / notebook
            for root in (course, hub.checkout)
            for part in ("source", "solutions")
        ),
        hub.folder / "for-instructors/files/source" / notebook,
        course / "gradebook.db",
        course / "feedback" / FIRST / CHAPTER / f"{CHAPTER}.html",
        hub.home(FIRST) / notebook,
        next((exchange / "inbound").glob(f"{FIRST}+*")) / f"{CHAPTER}.ipynb",
        hub.folder / "private/passwords.csv",
        exchange / "inbound",
        exchange / "feedback",
    ]
    assert all(path.exists() for path in private)
    assert [path for path in private if not hub.shell(SECOND, "test", "-r", path).returncode] == []
    assert hub.shell(SECOND, "test", "-r", exchange / "outbound" / notebook).returncode == 0


def test_a_student_can_write_only_at_home_and_in_the_inbox(hub, feedback):
    found = hub.shell(SECOND, "find", hub.folder, "-writable").stdout.splitlines()
    assert found == [str(hub.folder / "exchange/wristlab/inbound")]
    theirs = next((hub.folder / "exchange/wristlab/inbound").glob(f"{FIRST}+*"))
    assert hub.shell(SECOND, "mv", theirs, f"{theirs}x").returncode


def test_the_installation_has_no_answers(hub):
    search = "import importlib.util as u; print(u.find_spec('utils').origin)"
    assert hub.shell(SECOND, hub.folder / "python/bin/python", "-c", search).stdout.startswith(
        str(hub.folder / "python")
    )
    names = ["-name", "*_exercises.py", "-o", "-name", f"{CHAPTER}*"]
    found = hub.shell(SECOND, "find", hub.folder, *names).stdout.splitlines()
    assert [path for path in found if "/exchange/wristlab/outbound/" not in path] == []


def test_everything_listens_on_loopback_and_kernels_are_encrypted(hub, feedback):
    ours = [p for p in psutil.process_iter(["cmdline"]) if str(hub.folder) in p.info["cmdline"]]
    addresses = {
        connection.laddr.ip
        for process in [ours[0], *ours[0].children(recursive=True)]
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses == {"127.0.0.1"}
    kernels = list(hub.home(FIRST).glob(".local/share/jupyter/runtime/kernel-*.json"))
    assert kernels and all(json.loads(path.read_bytes())["curve_secretkey"] for path in kernels)


def test_a_reset_password_replaces_the_old_and_removal_ends_logins(hub, browser):
    def admitted(password):
        page = Person(browser, hub, "helper", password).page
        expect(page.locator(".login_error, td.release").first).to_be_visible()
        return "formgrader" in page.url

    old = hub("add", "--instructor", "helper").stdout.split()[-1]
    new = hub("password", "HELPER").stdout.split()[-1]
    assert not admitted(old)
    assert admitted(new)
    assert hub("remove", "helper").returncode == 0
    assert not admitted(new)
    assert hub.home("helper").is_dir()


def test_formgrader_leads_to_the_masters_and_a_terminal_that_grades(hub, browser, feedback):
    teacher = Instructor(browser, hub, TEACHER)
    with teacher.page.expect_popup() as opened:
        teacher.follow(CHAPTER)
    lab = opened.value
    expect(lab.locator(".jp-DirListing-content")).to_contain_text(f"{CHAPTER}.ipynb")
    lab.locator(".jp-LauncherCard", has_text="Terminal").click()
    expect(lab.locator(".lm-DockPanel-tabBar")).to_contain_text("Terminal 1")
    lab.locator(".xterm").click()
    lab.keyboard.type(
        f"(cd; nbgrader collect {CHAPTER} && wristlab grade {CHAPTER}); touch ended\n"
    )
    expect(lab.locator(".jp-DirListing-content")).to_contain_text("ended")
    with (hub.folder / "course/grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == {FIRST: 2 + 1.5, SECOND: 0}


def test_a_second_start_leaves_the_running_hub_alone(hub):
    assert "already running" in hub().stderr
