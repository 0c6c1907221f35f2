"""A term's grading: reruns, resubmissions, corrected tests, late work and nbgrader's commands."""

import shutil
import signal
import time
from datetime import datetime

import psutil
import pytest
from nbformat.v4 import new_code_cell

from wristlab.grading import batch
from wristlab.grading.late import LatePolicy

RIGHT = "return np.median(x)"


def scores(rows):
    return {student: row.score for (student, _), row in rows.items()}


def cell(cells, name):
    return next(cell for cell in cells if cell.id == name)


def test_resubmissions_replace_scores_and_typed_marks_stay(school):
    for student in ("same", "worse", "corrupt", "withdrawn", "reworded"):
        school.submit(student, school.work().set("why", "Because."))
    assert set(scores(school.grade()).values()) == {11}
    for student in ("same", "worse", "corrupt", "reworded"):
        school.type_mark(student, "why", 1.5, "Say *more*.")
    school.submit("worse", school.work().set("why", "Because.").answer("total", "return 0"))
    school.submit("corrupt", school.work().beside("lab.ipynb", "{"))
    school.submit("reworded", school.work().set("why", "For another reason."))
    shutil.rmtree(school.root / "submitted" / "withdrawn")

    rows = school.grade()

    assert school.batch.unchanged == 1
    assert scores(rows) == {
        "same": 12.5,
        "worse": 6.5,
        "corrupt": 1.5,
        "withdrawn": None,
        "reworded": 12.5,
    }
    assert rows["corrupt", "lab"].status == "unreadable"
    assert rows["same", "lab"].attention == rows["worse", "lab"].attention == []
    assert rows["reworded", "lab"].attention == ["Changed since you marked it: why."]
    assert all("Say <em>more</em>." in school.feedback(s) for s in ("same", "worse", "corrupt"))

    (school.root / "gradebook.db").unlink()
    assert school.grade()["same", "lab"].score == 11 and school.batch.unchanged == 5


def test_tests_can_be_corrected_added_and_removed_after_grading_began(school, cell_maker):
    school.submit("student_001", school.work().set("why", "Because."))
    assert school.grade()["student_001", "lab"].score == 11
    school.type_mark("student_001", "why", 2, "Good.")

    def correct(cells):
        cell(cells, "test_total").source += "\nassert total([0]) == 1"
        cells.remove(cell(cells, "test_spread"))
        cells.append(cell_maker(new_code_cell("np.float64(spread([1, 3]) / 4)"), "new", points=3))

    school.edit_master("lab", correct)
    school.run("nbgrader", "generate_assignment", "lab", "--force")
    assert "new" in (school.root / "release/lab/lab.ipynb").read_text(encoding="utf-8")
    row = school.grade()["student_001", "lab"]

    assert (row.score, row.max_score) == (2 + 0.5, 15)
    assert "Good." in school.feedback("student_001")
    assert "lose marks on test_total, new" in school.batch.warnings[0]
    assert not any("edited" in note for note in school.result("student_001").notes)

    school.edit_master("lab", lambda cells: cells.remove(cell(cells, "why")))
    with pytest.raises(ValueError, match="'why', for which marks or comments were typed"):
        school.grade()
    assert school.rows()["student_001", "lab"].score == 2.5


def test_a_course_that_the_sandbox_would_break_is_refused(school, tmp_path):
    (data := tmp_path / "one.txt").write_text("1", encoding="utf-8")

    def read_data(cells):
        cell(cells, "setup").source += f"\nGIVEN = open({str(data)!r}).read()"
        cell(cells, "test_total").source += "\nassert GIVEN == '1'"

    school.edit_master("plain", read_data)
    school.submit("student_001", school.work("plain"))
    with pytest.raises(ValueError, match="raised PermissionError.*c.Grading.readable"):
        school.grade()
    school.configure(f"c.Grading.readable = [{str(tmp_path)!r}]")
    assert school.grade()["student_001", "plain"].score == 11


def test_ordinary_nbgrader_assignments_keep_their_meaning(school, cell_maker):
    """State shared by tests, a check that one answer calls another, and code marked by a person."""

    def extend(cells):
        mean = "def mean(x):\n    return total(x) / len(x)"
        uses = "kept = total\ndel total\ntry:\n    mean([1])\n"
        uses += "except NameError:\n    pass\nelse:\n    raise AssertionError\ntotal = kept"
        cells += [
            cell_maker(new_code_cell(mean), "mean", solution=True),
            cell_maker(new_code_cell(uses), "uses_total", points=1),
            cell_maker(new_code_cell("assert kept([2]) == 2\nmean([1, 2]);"), "shares", points=2),
            cell_maker(new_code_cell("print(1)"), "drawn", solution=True, points=1),
        ]  # fmt: skip

    school.edit_master("plain", extend)
    drawing = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nprint('really', 6 * 7)"
    for student, body in {"calls": "total(x)", "repeats": "sum(x)"}.items():
        work = school.work("plain").add(f"def mean(x):\n    return {body} / len(x)", "why")
        work.cells.append(cell_maker(new_code_cell(drawing), "drawn", solution=True, points=1))
        school.submit(student, work)
    rows = school.grade()
    assert scores(rows) == {"calls": 14, "repeats": 13}
    assert rows["calls", "plain"].points_to_mark == 1
    shown = (school.root / "autograded/calls/plain/plain.ipynb").read_text(encoding="utf-8")
    assert "really 42" in shown and "image/png" in shown


def test_written_answers_are_found_and_one_fault_does_not_stop_the_batch(school, monkeypatch):
    school.submit("blank", school.work())
    school.submit("below", school.work().write("Because.", "why"))
    school.submit("twice", school.work().set("why", "First.").duplicate("why", "Second."))
    school.submit("unlucky", school.work().beside("fault.txt", ""))
    school.submit("linked", school.work().save_as(None))
    (school.root / "submitted/linked/lab/lab.ipynb").symlink_to(
        school.root / "source/lab/lab.ipynb"
    )

    def marker(server, assignment, notebook, files, real=batch.Marker):
        return 1 / 0 if "fault.txt" in files else real(server, assignment, notebook, files)

    monkeypatch.setattr(batch, "Marker", marker)
    rows = school.grade()
    assert {student: (row.status, row.points_to_mark) for (student, _), row in rows.items()} == {
        "blank": ("graded", 0), "below": ("graded", 2), "twice": ("graded", 2),
        "unlucky": ("grader_error", 0), "linked": ("unreadable", 0),
    }  # fmt: skip
    assert "First." in school.feedback("twice") and "Second." in school.feedback("twice")
    monkeypatch.undo()
    assert school.grade()["unlucky", "lab"].score == 11 and school.batch.unchanged == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(school, how):
    school.configure("c.Grading.jobs = 1")
    school.submit("a", school.work())
    school.submit("b", school.work().answer("total", "import time\ntime.sleep(25)"))
    process = school.start("wristlab", "grade")
    while process.poll() is None and not (school.root / "feedback/a/lab/lab.html").exists():
        time.sleep(0.05)
    helpers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    process.communicate(timeout=20)
    alive = psutil.wait_procs(helpers, timeout=3)[1]
    assert helpers and all(helper.status() == psutil.STATUS_ZOMBIE for helper in alive)
    assert school.result("b") is None

    school.submit("b", school.work())
    assert scores(school.grade()) == {"a": 11, "b": 11} and school.batch.unchanged == 1


@pytest.mark.parametrize(
    ("minutes", "penalty"),
    [(0, 0), (15, 0), (16, 2), (24 * 60 + 15, 2), (24 * 60 + 16, 4), (10**5, 20)],
)
def test_late_policy(minutes, penalty):
    assert LatePolicy().late_submission_penalty("x", 20, 60 * minutes) == pytest.approx(penalty)


def test_nbgraders_own_commands_give_the_same_marks(new_school):
    ours, theirs = new_school(), new_school()
    late = "2026-03-03 20:00:00 +0100"
    for school in (ours, theirs):
        peeking = f"open({str(school.root / 'source/lab_exercises.py')!r})\n{RIGHT}"
        school.submit("damaged", school.work().duplicate("total").save_as("lab (1).ipynb"))
        school.submit("peeking", school.work().answer("middle", peeking))
        school.submit("corrupt", school.work().beside("lab.ipynb", "{"))
        school.submit("empty_handed", school.work().save_as(None))
        school.submit(
            "=late",
            school.work()
            .set("why", "So.")
            .beside("timestamp.txt", late)
            .beside("submission_secret.txt", "s"),
        )
        school.submit("excused", school.work().beside("timestamp.txt", late))
        school.submit("undated", school.work().beside("timestamp.txt", "soon"))
        with school.course.gradebook() as book:
            book.add_assignment("lab", duedate=datetime(2026, 3, 2, 17))
            book.add_student("absent", last_name="=1+1")
    ours.grade()
    theirs.run("nbgrader", "autograde", "lab")
    for school in (ours, theirs):
        school.type_mark("=late", "why", 2)
        with school.course.gradebook() as book:
            book.grant_extension("lab", "excused", days=2)
    summary = ours.run("wristlab", "grade")
    exchange = theirs.root.parent / "exchange"
    (exchange / "wristlab").mkdir(parents=True)
    theirs.run("nbgrader", "generate_feedback", "lab")
    theirs.run(
        "nbgrader", "release_feedback", "lab", "--student=*late", f"--Exchange.root={exchange}"
    )
    theirs.run("nbgrader", "export")

    assert ours.csv() == theirs.csv()
    assert {student: (row["score"], row["status"]) for (student, _), row in ours.csv().items()} == {
        "damaged": ("11.0", "graded"), "peeking": ("11.0", "graded"), "corrupt": ("", "unreadable"),
        "empty_handed": ("", "missing"), "'=late": ("10.4", "graded"),
        "excused": ("11.0", "graded"),
        "undated": ("11.0", "graded"), "absent": ("", "missing"),
    }  # fmt: skip
    assert ours.csv()["absent", "lab"]["last_name"] == "'=1+1"
    for words in (
        "absent, empty_handed",
        "corrupt (unreadable)",
        "1.08 days late",
        "timestamp.txt",
    ):
        assert words in summary
    [released] = (exchange / "wristlab" / "feedback").iterdir()
    assert released.read_text(encoding="utf-8") == ours.feedback("=late")
    assert "Score: 10.4 / 17" in ours.feedback("=late")


def test_marks_on_undamaged_work_are_stock_nbgraders(school):
    """Stock nbgrader, with none of our settings, is the oracle."""
    school.edit_master("lab", lambda cells: cells.remove(cell(cells, "slow_lesson")))
    (school.root / "nbgrader_config.py").unlink()
    for name in ("lab", "plain"):
        school.run("nbgrader", "generate_assignment", name, "--force")
        school.submit("student_001", school.work(name).answer("total", "return sum(x)"))
    school.run("nbgrader", "autograde", "*")

    def marks():
        with school.course.gradebook() as book:
            works = [w for each in book.student_submissions("student_001") for w in each.notebooks]
            return {
                (w.name, g.name): (g.score, g.needs_manual_grade) for w in works for g in w.grades
            }

    stock = marks()
    assert scores({key: row for key, row in school.grade().items() if key[1] == "lab"}) == {
        "student_001": 8
    }
    assert marks() == stock
