"""Keep nbgrader's gradebook in step with the masters and the results, losing no typed mark."""

import json
from datetime import datetime
from typing import Any

from nbgrader import api
from nbgrader.utils import is_grade, is_locked, is_solution, is_task

from wristlab.grading.assignment import Assignment, MasterNotebook
from wristlab.grading.results import GRADED, Result
from wristlab.publishing.masters import grade_id

NO_RESPONSE = "No response."  # nbgrader's own wording
_KINDS = {api.GradeCell: is_grade, api.SolutionCell: is_solution, api.TaskCell: is_task}


def record_masters(book: api.Gradebook, assignment: Assignment) -> None:
    """As `nbgrader generate_assignment` does, but cells may come and go after grading began."""
    stored = book.update_or_create_assignment(assignment.name)
    notebooks = {notebook.name: notebook for notebook in stored.notebooks}
    try:
        for master in assignment.notebooks:
            notebook = notebooks.pop(master.name, None)
            if notebook is None:
                book.db.add(notebook := api.Notebook(name=master.name, assignment=stored))
            notebook.kernelspec = json.dumps(master.released.metadata.get("kernelspec", {}))
            _record_cells(book, notebook, master)
        for notebook in notebooks.values():
            for cell in notebook._base_cells:
                _remove_cell(book, cell)
            for row in [*notebook.submissions, *notebook.source_cells, notebook]:
                book.db.delete(row)
    except ValueError:
        book.db.rollback()
        raise
    book.db.commit()


def _record_cells(book: api.Gradebook, notebook: api.Notebook, master: MasterNotebook) -> None:
    rows = {(type(row), row.name): row for row in [*notebook._base_cells, *notebook.source_cells]}

    def record(kind: type, name: str | None, **values: Any) -> None:
        if (row := rows.pop((kind, name), None)) is None:
            book.db.add(row := kind(name=name, notebook=notebook, **values))
            for work in notebook.submissions if kind in _KINDS else ():
                _add_entries(book, work, row)
        for key, value in values.items():
            setattr(row, key, value)

    for cell in master.unsolved.cells:
        kinds = [kind for kind, applies in _KINDS.items() if applies(cell)]
        for kind in kinds:
            marks = cell.metadata.nbgrader
            graded = {"max_score": float(marks.get("points", 0)), "cell_type": cell.cell_type}
            record(kind, grade_id(cell), **({} if kind is api.SolutionCell else graded))
        if kinds or is_locked(cell):
            record(
                api.SourceCell, grade_id(cell), cell_type=cell.cell_type, locked=is_locked(cell),
                source=cell.source, checksum=cell.metadata.nbgrader.get("checksum"),
            )  # fmt: skip
    for row in rows.values():
        if isinstance(row, api.SourceCell):
            book.db.delete(row)
        else:
            _remove_cell(book, row)


def _add_entries(book: api.Gradebook, work: api.SubmittedNotebook, cell: api.BaseCell) -> None:
    if not isinstance(cell, api.SolutionCell):
        book.db.add(api.Grade(cell=cell, notebook=work))
    if not isinstance(cell, api.GradeCell):
        book.db.add(api.Comment(cell=cell, notebook=work))


def _remove_cell(book: api.Gradebook, cell: api.BaseCell) -> None:
    grades = book.db.query(api.Grade).filter_by(cell_id=cell.id).all()
    comments = book.db.query(api.Comment).filter_by(cell_id=cell.id).all()
    if any(map(is_typed, grades)) or any(comment.manual_comment for comment in comments):
        raise ValueError(
            f"The master {cell.notebook.name} no longer has the cell {cell.name!r}, for which "
            "marks or comments were typed. Give it that id again, or clear them in Formgrader."
        )
    for row in [*grades, *comments, cell]:
        book.db.delete(row)


def is_typed(grade: api.Grade) -> bool:
    return grade.manual_score is not None or bool(grade.extra_credit)


def record_result(
    book: api.Gradebook,
    assignment: str,
    student: str,
    timestamp: datetime | None,
    result: Result,
    previous: Result | None,
) -> api.SubmittedAssignment:
    """Write the automatic marks. A typed mark stays, but needs review if its answer has changed."""
    try:
        submission = book.find_submission(assignment, student)
    except api.MissingEntry:
        owner, stored = book.update_or_create_student(student), book.find_assignment(assignment)
        book.db.add(submission := api.SubmittedAssignment(assignment=stored, student=owner))
    submission.timestamp = timestamp
    for notebook in {*submission.assignment.notebooks} - {w.notebook for w in submission.notebooks}:
        book.db.add(added := api.SubmittedNotebook(notebook=notebook, assignment=submission))
        for cell in notebook._base_cells:
            _add_entries(book, added, cell)
    for work in submission.notebooks:
        found = result.notebooks[work.name]
        earlier = previous.notebooks.get(work.name) if previous else None
        if found.status != GRADED or (earlier and earlier.status != GRADED):
            work.flagged = found.status != GRADED
        for grade in work.grades:
            now = found.cells.get(grade.name)
            then = earlier.cells.get(grade.name) if earlier else now
            score = now.score if now else None
            changed = (now and (score, now.answer_digest)) != (
                then and (then.score, then.answer_digest)
            )
            if grade.manual_score is None:
                # Formgrader's Resolve button clears this flag, and a rerun should not undo that.
                if changed or previous is None or grade.auto_score != score:
                    grade.needs_manual_grade = score is None
            elif changed:
                grade.needs_manual_grade = True
            grade.auto_score = score
        for comment in work.comments:
            comment.auto_comment = NO_RESPONSE if comment.name in found.unanswered else None
    book.db.commit()
    return submission
