"""The real chapters, graded in a folder that holds only what an instructor needs."""

import csv
import json

import pytest
from click.testing import CliRunner
from nbgrader.utils import is_grade

from wristlab.cli import main
from wristlab.grading.assignment import Assignment, is_test
from wristlab.grading.settings import Course
from wristlab.grading.synthetic import answered, copy_course, model_answers, submit
from wristlab.publishing.masters import grade_id


def wristlab(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_blank_half_right_and_perfect_work_on_every_chapter(repository, tmp_path, monkeypatch):
    original = Course.load(repository)
    course = copy_course(original, original.assignments(), tmp_path)
    expected = {}
    for name in course.assignments():
        [master] = Assignment.read(course, name).notebooks
        cells, models = master.released.cells, model_answers(master)
        points = {grade_id(c): c.metadata.nbgrader.points for c in cells if is_grade(c)}
        tested = [grade_id(cell).removeprefix("test_") for cell in cells if is_test(cell)]
        for student, done in {"blank": [], "half": tested[::2], "perfect": list(models)}.items():
            notebook = answered(master, {answer: models[answer] for answer in done})
            submit(course, name, student, {f"{name}.ipynb": json.dumps(notebook)})
            automatic = sum(points.get(f"test_{answer}", 0) for answer in done)
            written = sum(points.get(answer, 0) for answer in done)
            expected[student, name] = (automatic, written, sum(points.values()), "graded", "")
        assert sum(expected["perfect", name][:2]) == sum(points.values())
    monkeypatch.chdir(tmp_path)

    wristlab("grade", "--csv", "marks.csv")

    assert expected == {
        (row["student_id"], row["assignment"]): (
            *(float(row[key]) for key in ("score", "points_to_mark", "max_score")),
            row["status"],
            row["attention"],
        )
        for row in read_rows(tmp_path / "marks.csv")
    }


def test_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = wristlab("demo", "--students", 16)
    rows = read_rows(tmp_path / "demo" / "grades.csv")
    assert [row["status"] for row in rows] == ["graded"] * 15 + ["unreadable"]
    assert len({row["score"] for row in rows}) > 4
    monkeypatch.chdir("demo")
    wristlab("report", "-o", "again.html")
    for text in (said, (tmp_path / "demo" / "again.html").read_text(encoding="utf-8")):
        assert "A synthetic class" in text and "synthetic_012" in text


@pytest.mark.parametrize(
    ("folder", "arguments", "message"),
    [
        ("..", ["grade"], "Run this in the course's folder"),
        (".", ["grade", "lap"], "No master named 'lap'. There are: lab, plain."),
        (".", ["grade"], "Nothing to grade"),
        (".", ["report"], "Nothing has been graded yet"),
        (".", ["demo", "source"], "is not empty"),
    ],
)
def test_mistakes_are_named(school, monkeypatch, folder, arguments, message):
    monkeypatch.chdir(school.root / folder)
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1 and message in result.output
