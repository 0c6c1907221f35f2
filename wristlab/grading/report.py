"""The instructor's page: how the class scored, what was hardest, and what to teach again."""

import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.utils import is_solution

from wristlab.checks.judging import NOT_ATTEMPTED, WRONG
from wristlab.grading.assignment import Assignment
from wristlab.grading.display import safe_html
from wristlab.grading.feedback import is_unmarked
from wristlab.grading.pages import render
from wristlab.grading.results import GRADED, Result
from wristlab.grading.settings import Course
from wristlab.grading.table import Row, class_rows

BINS = 10
MOST_MISUNDERSTANDINGS = 10


@dataclass(frozen=True)
class Topic:
    """An exercise, and the section of the released notebook that teaches it."""

    name: str
    notebook: str
    section: str


@dataclass
class Difficulty:
    shares: list[float] = field(default_factory=list)  # of its marks, for each student
    not_attempted: int = 0

    @property
    def mean(self) -> float:
        return statistics.fmean(self.shares)


def write_report(course: Course, assignments: list[str], path: Path) -> None:
    with course.gradebook() as book:
        rows = list(class_rows(course, book, assignments))
        names = dict.fromkeys(row.assignment for row in rows if row.score is not None)
        if not names:
            raise ValueError("Nothing has been graded yet. Run `wristlab grade` first.")
        chapters = [
            _scores([row for row in rows if row.assignment == name])
            | _exercises(course, book, name)
            for name in names
        ]
    page = render("report.html", chapters=chapters, caveat=course.options.caveat)
    path.write_text(page, encoding="utf-8")


def _scores(rows: list[Row]) -> dict[str, object]:
    scores, most = [row.score for row in rows if row.score is not None], rows[0].max_score
    bins = Counter(min(int(BINS * round(score / (most or 1), 9)), BINS - 1) for score in scores)
    return {
        "name": rows[0].assignment,
        "rows": rows,
        "scores": scores,
        "median": statistics.median(scores),
        "max_score": most,
        "counts": [bins[at] for at in range(BINS)],
        "unmarked": sum(row.points_to_mark > 0 for row in rows),
    }


def _exercises(course: Course, book: Gradebook, assignment: str) -> dict[str, object]:
    difficulty: dict[Topic, Difficulty] = defaultdict(Difficulty)
    mistakes: Counter[tuple[Topic, str]] = Counter()
    for submission in book.assignment_submissions(assignment):
        result = Result.read(course.folder("autograded", assignment, submission.student_id))
        for work in submission.notebooks:
            found = result and result.notebooks.get(work.name)
            for grade in work.grades if found and found.status == GRADED else ():
                cell = found and found.cells.get(grade.name)
                if not cell or is_unmarked(grade) or not grade.cell.max_score:
                    continue
                topic = Topic(cell.exercise or grade.name, work.name, cell.section)
                if cell.score is not None or grade.manual_score is not None:
                    difficulty[topic].shares.append(grade.score / grade.cell.max_score)
                    difficulty[topic].not_attempted += cell.status == NOT_ATTEMPTED
                if cell.mistake:
                    mistakes[topic, cell.diagnosis] += 1
                elif cell.status == WRONG:
                    skills = f"No known mistake; fails on: {', '.join(cell.failed_skills)}."
                    mistakes[topic, skills if cell.failed_skills else cell.diagnosis] += 1
    hardest = sorted(difficulty.items(), key=lambda item: item[1].mean)
    masters = Assignment.read(course, assignment).notebooks
    prose = {master.name: _prose(master.released.cells) for master in masters}
    return {
        "hardest": hardest,
        "sections": {
            (topic.notebook, topic.section): _section(prose.get(topic.notebook, ""), topic.section)
            for topic, _ in hardest
        },
        "mistakes": mistakes.most_common(MOST_MISUNDERSTANDINGS),
    }


def _prose(cells: list[NotebookNode]) -> str:
    return "\n\n".join(c.source for c in cells if c.cell_type == "markdown" and not is_solution(c))


def _section(prose: str, heading: str) -> Markup:
    """The first paragraph under `heading`, to remind the instructor what it teaches."""
    found = re.search(rf"^#+ {re.escape(heading)}\s*\n(.*?)(\n\n|\Z)", prose, re.M | re.S)
    return Markup(safe_html(found[1] if found else ""))
