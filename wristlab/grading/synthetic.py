"""Synthetic classes, for the demonstration, the benchmark and the tests."""

import copy
import json
import random
import shutil
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from nbformat import NotebookNode, v4
from nbgrader.utils import is_solution

from wristlab.checks.answers import answer_source
from wristlab.checks.declarations import declarations_path
from wristlab.grading.assignment import Assignment, MasterNotebook, is_test
from wristlab.grading.settings import Course
from wristlab.publishing.masters import grade_id

DUE = datetime(2026, 3, 2, 17)
CAVEAT = "A synthetic class: a program wrote these submissions, and no student is real."


def copy_course(course: Course, assignments: list[str], folder: Path) -> Course:
    """A new course in `folder`, with these assignments and no students."""
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Name a new folder.")
    for name in assignments:
        course.require(name)
        for step in ("source", "release"):
            shutil.copytree(course.folder(step, name), folder / step / name)
        if (declarations := declarations_path(course.folder("source"), name)).exists():
            shutil.copy(declarations, folder / "source")
    config = (course.root / "nbgrader_config.py").read_text(encoding="utf-8")
    own = {
        # The original's own settings may name its folder or its gradebook.
        "CourseDirectory.root": str(folder.resolve()),
        "CourseDirectory.db_url": f"sqlite:///{folder.resolve() / 'gradebook.db'}",
        "Grading.caveat": CAVEAT,
    }
    config += "".join(f"\nc.{key} = {value!r}" for key, value in own.items()) + "\n"
    (folder / "nbgrader_config.py").write_text(config, encoding="utf-8")
    return Course.load(folder)


def answered(master: MasterNotebook, answers: dict[str, str]) -> NotebookNode:
    """The released notebook, with `answers` (grade id -> source) filled in."""
    notebook = copy.deepcopy(master.released)
    for cell in notebook.cells:
        cell.source = answers.get(str(grade_id(cell)), cell.source)
    return notebook


def model_answers(master: MasterNotebook) -> dict[str, str]:
    return {str(grade_id(cell)): cell.source for cell in master.solved.cells if is_solution(cell)}


def attempt(assignment: Assignment, master: MasterNotebook, student: str) -> NotebookNode:
    """One student's work: each answer is right, a known mistake or blank. The id is the seed."""
    rng = random.Random(f"{master.name}/{student}")
    skill, answers = rng.betavariate(4, 1.8), {}
    for name, model in model_answers(master).items():
        exercise = assignment.exercises.get(name)
        hardness = random.Random(name).uniform(0.3, 2)
        if exercise is None:
            answers[name] = f"A synthetic answer, from {student}."
        elif rng.random() < skill**hardness:
            answers[name] = rng.choice([model, answer_source(exercise)])
        elif exercise.mistakes and rng.random() < 0.8:
            weights = [0.5**rank for rank in range(len(exercise.mistakes))]
            [mistake] = rng.choices(exercise.mistakes, weights)
            answers[name] = answer_source(exercise, mistake.function)
    notebook = answered(master, answers)
    scratch = v4.new_code_cell(f"notes = {student!r}\nprint(notes, {rng.random()})")
    notebook.cells.insert(rng.randrange(1, len(notebook.cells)), scratch)
    return notebook


def submit(course: Course, assignment: str, student: str, files: dict[str, str]) -> None:
    contents = {name: text.encode() for name, text in files.items()}
    course.write(course.folder("submitted", assignment, student), contents)


def _without_tests(notebook: NotebookNode) -> NotebookNode:
    return NotebookNode(notebook, cells=[cell for cell in notebook.cells if not is_test(cell)])


def _crashing(notebook: NotebookNode) -> NotebookNode:
    answer = next(c for c in notebook.cells if is_solution(c) and c.cell_type == "code")
    answer.source = f"import os\nos._exit(1)\n{answer.source}"
    return notebook


# What happens to a few students of the demonstration: (file name, notebook) -> files.
_ACCIDENTS: list[Callable[[str, NotebookNode], dict[str, str]]] = [
    lambda name, nb: {name.replace(".ipynb", " (1).ipynb"): json.dumps(nb)},
    lambda name, nb: {name: json.dumps(_without_tests(nb)), "numpy.py": "# my notes on NumPy"},
    lambda name, nb: {name: json.dumps(_crashing(nb))},
    lambda name, nb: {name: json.dumps(nb)[:2000]},
    lambda name, nb: {name: json.dumps(nb), "timestamp.txt": str(DUE + timedelta(hours=30))},
    lambda name, nb: {},
]


def write_class(course: Course, name: str, students: list[str], accidents: bool = False) -> None:
    """A submission from each student. With `accidents`, every fourth meets one of them."""
    assignment, mishaps = Assignment.read(course, name), _ACCIDENTS * accidents
    for number, student in enumerate(students, 1):
        files = {"timestamp.txt": str(DUE - timedelta(minutes=number))}
        mishap = mishaps.pop(0) if mishaps and number % 4 == 0 else None
        for master in assignment.notebooks:
            file, notebook = f"{master.name}.ipynb", attempt(assignment, master, student)
            files |= mishap(file, notebook) if mishap else {file: json.dumps(notebook)}
        submit(course, name, student, files)
    with course.gradebook() as book:
        book.update_or_create_assignment(name, duedate=DUE)
