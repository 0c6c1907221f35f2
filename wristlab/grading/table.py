"""The class's marks as rows: one for each student and assignment, each with a status."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from nbgrader.api import Assignment, Gradebook, Student, SubmittedAssignment

from wristlab.grading.feedback import is_unmarked
from wristlab.grading.gradebook import is_typed
from wristlab.grading.late import DAY, apply_late_policy, seconds_late
from wristlab.grading.results import GRADED, INCOMPLETE, MISSING, NOT_GRADED, REASONS, Result
from wristlab.grading.settings import Course
from wristlab.spreadsheet import safe_text


@dataclass
class Row:
    """A line of the CSV. It has all the columns of nbgrader's own export."""

    student_id: str
    assignment: str
    score: float | None  # None where there was nothing to mark: that is not a zero
    max_score: float
    status: str
    last_name: str | None
    first_name: str | None
    email: str | None
    duedate: str | None
    timestamp: str | None = None
    raw_score: float | None = None
    late_submission_penalty: float | None = None
    points_to_mark: float = 0
    attention: list[str] = field(default_factory=list)


def class_rows(course: Course, book: Gradebook, assignments: list[str]) -> Iterator[Row]:
    """Everyone on the roster or with a folder, for each of `assignments` that has begun."""
    excluded = set(course.folders.student_id_exclude.split(","))
    students = {student.id: student for student in book.students}
    for assignment in sorted(book.assignments, key=lambda each: each.name):
        submitted = set(course.students(assignment.name))
        graded = {submission.student_id: submission for submission in assignment.submissions}
        if assignment.name not in assignments or not (submitted or graded):
            continue
        for name in sorted((students.keys() | course.students(".")) - excluded):
            student = students.get(name) or Student(id=name)
            result = Result.read(course.folder("autograded", assignment.name, name))
            if result and name in graded:
                apply_late_policy(book, graded[name], course.config)
                yield _fill(_row(student, assignment, result.status), graded[name], result)
            else:
                yield _row(student, assignment, NOT_GRADED if name in submitted else MISSING)


def _row(student: Student, assignment: Assignment, status: str) -> Row:
    return Row(
        student.id, assignment.name, None, assignment.max_score, status,
        student.last_name, student.first_name, student.email,
        assignment.duedate and str(assignment.duedate),
        attention=[REASONS[status]] if status in REASONS else [],
    )  # fmt: skip


def _fill(row: Row, submission: SubmittedAssignment, result: Result) -> Row:
    grades = [grade for work in submission.notebooks for grade in work.grades]
    row.timestamp = submission.timestamp and str(submission.timestamp)
    row.attention += result.attention
    if row.status in (GRADED, INCOMPLETE) or any(map(is_typed, grades)):
        earned = sum(grade.score for grade in grades)
        penalty = sum(work.late_submission_penalty or 0 for work in submission.notebooks)
        row.raw_score, row.late_submission_penalty = earned, penalty
        row.score = earned - penalty
        row.points_to_mark = sum(grade.cell.max_score for grade in grades if is_unmarked(grade))
        if penalty:
            days = seconds_late(submission) / DAY
            row.attention.append(f"Handed in {days:.2f} days late, which cost {penalty:.3g} marks.")
    if stale := [g.name for g in grades if g.manual_score is not None and g.needs_manual_grade]:
        row.attention.append(f"Changed since you marked it: {', '.join(sorted(stale))}.")
    return row


def write_csv(rows: list[Row], path: Path) -> None:
    columns = [column.name for column in fields(Row)]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows([_as_cell(getattr(row, column)) for column in columns] for row in rows)
    path.write_text(text.getvalue(), encoding="utf-8", errors="replace", newline="")


def _as_cell(value: str | float | list[str] | None) -> str | float | None:
    if isinstance(value, list):
        value = " ".join(value)
    return safe_text(value) if isinstance(value, str) else value and round(value, 4)


def summary(rows: list[Row]) -> Iterator[str]:
    """Lines for the terminal: how each assignment went, and who needs attention and why."""
    for name in dict.fromkeys(row.assignment for row in rows):
        own = [row for row in rows if row.assignment == name]
        scores = [row.score for row in own if row.score is not None]
        mean = f", mean {sum(scores) / len(scores):.1f} of {own[0].max_score:g}" if scores else ""
        yield f"{name}: {len(scores)} of {len(own)} students graded{mean}."
        if waiting := sum(row.points_to_mark > 0 for row in own):
            yield f"  {waiting} have answers for you to mark in Formgrader."
        if missing := [row.student_id for row in own if row.status == MISSING]:
            yield _printable(f"  Nothing handed in: {', '.join(missing)}")
        for row in own:
            if row.attention and row.status != MISSING:
                yield _printable(f"  {row.student_id} ({row.status}): {' '.join(row.attention)}")


def _printable(text: str) -> str:
    """A file's name can hold codes that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)
