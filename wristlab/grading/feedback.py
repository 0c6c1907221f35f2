"""A student's feedback page: marks, diagnoses, comments, and what was repaired or ignored."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from nbgrader.api import Grade, SubmittedAssignment, SubmittedNotebook

from wristlab.grading.display import safe_html
from wristlab.grading.late import seconds_late
from wristlab.grading.pages import render
from wristlab.grading.results import REASONS, CellResult, Result
from wristlab.grading.settings import Course
from wristlab.grading.submission import as_text


@dataclass
class Item:
    """A graded cell, with the answers that lead up to it and the comments on them."""

    name: str
    points: float
    grade: Grade | None
    result: CellResult | None
    answers: list[Markup]
    comments: list[Markup]


def write_feedback(
    course: Course, submission: SubmittedAssignment, result: Result, exchange: dict[str, bytes]
) -> None:
    """`exchange` holds the files by which `nbgrader release_feedback` finds the student."""
    place = (submission.assignment.name, submission.student_id)
    graded, folder = course.folder("autograded", *place), course.folder("feedback", *place)
    pages = {
        f"{work.name}.html": feedback_page(work, result, graded / f"{work.name}.ipynb").encode()
        for work in submission.notebooks
    }
    shutil.rmtree(folder, ignore_errors=True)
    course.write(folder, pages | exchange)


def feedback_page(work: SubmittedNotebook, result: Result, autograded: Path) -> str:
    found = result.notebooks[work.name]
    cells = json.loads(autograded.read_bytes())["cells"]
    items = list(_items(cells, work, found.cells))
    return render(
        "feedback.html",
        work=work,
        items=items,
        earned=sum(grade.score for grade in work.grades),
        points=sum(item.points for item in items),
        waiting=sum(item.points for item in items if item.grade and is_unmarked(item.grade)),
        hours_late=seconds_late(work.assignment) / 3600,
        reason=REASONS.get(found.status),
        notes=result.notes,
    )


def is_unmarked(grade: Grade) -> bool:
    return grade.manual_score is None and grade.auto_score is None and grade.needs_manual_grade


def _items(
    cells: list[Any], work: SubmittedNotebook, results: dict[str, CellResult]
) -> Iterator[Item]:
    grades = {grade.name: grade for grade in work.grades}
    typed = {comment.name: comment.manual_comment for comment in work.comments}
    answers, comments, name = [], [], ""
    for cell in cells:
        marks = cell["metadata"].get("nbgrader", {})
        name, source = marks.get("grade_id", name), as_text(cell["source"])
        if marks.get("solution"):
            # Written answers were made safe when the autograded notebook was.
            is_safe = cell["cell_type"] == "markdown" and source.startswith("<div")
            answers.append(Markup(source) if is_safe else Markup("<pre>{}</pre>").format(source))
        if marks and typed.get(name):
            comments.append(Markup(safe_html(typed[name])))
        if marks and name in grades:
            found = results.get(name)
            title = (found and found.exercise) or name
            yield Item(title, grades[name].cell.max_score, grades[name], found, answers, comments)
            answers, comments = [], []
    if comments:
        yield Item(name, 0, None, None, answers, comments)
