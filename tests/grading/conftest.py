"""A tiny course with two assignments, and tools to hand in work and read its marks.

`lab` has declared exercises, as the chapters do. `plain` has only nbgrader's ordinary assertions.
Both are worth 15, and the standard submission to each earns 11.
"""

import copy
import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from wristlab.grading.batch import Batch
from wristlab.grading.results import Result
from wristlab.grading.settings import Course
from wristlab.grading.synthetic import submit
from wristlab.grading.table import class_rows
from wristlab.publishing.build import build

DECLARATIONS = """
'''Notes.'''
import numpy as np
from wristlab.checks.declarations import exercise

def numbers(low):
    return lambda rng: (rng.integers(low, 9, size=7),)

common = dict(examples=[(np.array([1, 2, 4]),), (np.array([5, -3]),)], hints=["Think."])
skills = {"positive numbers": numbers(1), "negative numbers": numbers(-30)}

@exercise(section="Adding", hidden=skills, **common)
def total(x):
    return np.add.reduce(np.fabs(x))

@total.mistake("You kept the signs.")
def signed(x):
    return x.sum()

@exercise(section="Spreading", hidden=skills, **common)
def spread(x):
    return np.ptp(x)

@exercise(section="Spreading", hidden=skills, **common)
def middle(x):
    return np.percentile(x, 50)

@middle.mistake("That is the mean.")
def mean(x):
    return x.mean()
"""
MODELS = {
    "total": "return sum(abs(value) for value in x)",
    "spread": "return np.max(x) - np.min(x)",
    "middle": "return np.median(np.array(x))",
}
POINTS = {"total": 6, "spread": 5, "middle": 4}
PLAIN_TESTS = {
    "total": ("assert total([1, 2]) == 3", "assert abs(total([-70, 7]) - 77) < TOLERANCE"),
    "spread": ("assert spread([1, 4]) == 3", "assert spread([8642, 2]) == 8640"),
    "middle": (
        "assert abs(middle([1, 3]) - 2) < TOLERANCE",
        "np.testing.assert_allclose(middle([1, 2, 97531]), 2)\n"
        "assert abs(middle([0, 0, 3])) < TOLERANCE, 'Outliers must not matter.'",
    ),
}


def graded(cell, name, *, solution=False, points=None):
    cell.id = name
    cell.metadata.nbgrader = {
        "grade_id": name,
        "grade": points is not None,
        "solution": solution,
        "locked": not solution,
        "task": False,
        "schema_version": 3,
    } | ({} if points is None else {"points": points})
    return cell


def master(declared):
    setup = "import numpy as np\nTOLERANCE = 1e-9"
    if declared:
        setup += "\nfrom wristlab.checks import Checker\ncheck = Checker()"
    cells = [
        graded(new_code_cell(setup), "setup"),
        new_markdown_cell("## Adding", id="adding"),
        new_code_cell("import math\nONE = 1\nUNITS = []\nUNITS.append(ONE)", id="lesson"),
    ]
    if declared:  # never needed, so never run
        cells.append(new_code_cell("while True:\n    forest = 1", id="slow_lesson"))
    for name, model in MODELS.items():
        answer = f"def {name}(x):\n    ### BEGIN SOLUTION\n    {model}\n    ### END SOLUTION"
        hidden_call = f'check("{name}")', f'check.hidden("{name}", points={POINTS[name]})'
        visible, hidden = hidden_call if declared else PLAIN_TESTS[name]
        test = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        cells += [
            new_markdown_cell(f"Write `{name}`.", id=f"ask_{name}"),
            graded(new_code_cell(answer), name, solution=True),
            graded(new_code_cell(test), f"test_{name}", points=POINTS[name]),
        ]
        if name == "total":
            cells.append(new_markdown_cell("## Spreading", id="spreading"))
    cells += [
        new_markdown_cell("Why?", id="ask_why"),
        graded(new_markdown_cell("A model answer, in prose."), "why", solution=True, points=2),
    ]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


class Work:
    """A student's copy of an assignment. Each edit returns it, so that edits can be chained."""

    def __init__(self, root, assignment):
        self.root = root
        self.assignment, self.name, self.files = assignment, f"{assignment}.ipynb", {}
        self.notebook = nbformat.read(root / "release" / assignment / self.name, 4)
        self.cells = self.notebook.cells

    def __getitem__(self, name):
        return next(cell for cell in self.cells if cell.get("id") == name)

    def at(self, name):
        return next(at for at, cell in enumerate(self.cells) if cell.get("id") == name)

    def set(self, name, source):
        self[name].source = source
        return self

    def answer(self, name, body):
        return self.set(name, f"def {name}(x):\n    " + body.replace("\n", "\n    "))

    def add(self, source, after="lesson"):
        self.cells.insert(self.at(after) + 1, new_code_cell(source))
        return self

    def write(self, source, after):
        self.cells.insert(self.at(after) + 1, new_markdown_cell(source))
        return self

    def duplicate(self, name, source=None):
        twin = copy.deepcopy(self[name])
        twin.source = source or twin.source
        self.cells.insert(self.at(name) + 1, twin)
        return self

    def delete(self, name):
        del self.cells[self.at(name)]
        return self

    def move(self, name, before):
        cell = self.cells.pop(self.at(name))
        self.cells.insert(self.at(before), cell)
        return self

    def change(self, name, **fields):
        self[name].update(fields)
        return self

    def beside(self, name, text):
        self.files[name] = text
        return self

    def save_as(self, name):
        self.name = name
        return self

    def text(self):
        return json.dumps(self.notebook)


class School:
    """A course in a folder, as its instructor uses it."""

    def __init__(self, root):
        self.root, self.course = root, Course.load(root)

    def blank(self, assignment="lab"):
        return Work(self.root, assignment)

    def work(self, assignment="lab"):
        """Two answers right and `middle` wrong: 11 marks."""
        work = self.blank(assignment).answer("middle", "return np.mean(x)")
        return work.answer("total", MODELS["total"]).answer("spread", MODELS["spread"])

    def configure(self, *lines):
        with (self.root / "nbgrader_config.py").open("a", encoding="utf-8") as file:
            file.write("\n".join(["", *lines]))
        self.course = Course.load(self.root)

    def submit(self, student, work):
        folder = self.root / "submitted" / student / work.assignment
        shutil.rmtree(folder, ignore_errors=True)
        for name in work.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        files = ({work.name: work.text()} if work.name else {}) | work.files
        submit(self.course, work.assignment, student, files)

    def edit_master(self, assignment, edit):
        path = self.root / "source" / assignment / f"{assignment}.ipynb"
        notebook = nbformat.read(path, 4)
        edit(notebook.cells)
        nbformat.write(notebook, path)

    def grade(self, **options):
        self.batch = Batch(self.course, self.course.assignments())
        self.batch.run(**options)
        return self.rows()

    def rows(self):
        with self.course.gradebook() as book:
            rows = class_rows(self.course, book, self.course.assignments())
            return {(row.student_id, row.assignment): row for row in rows}

    def type_mark(self, student, cell, mark, comment=None, assignment="lab"):
        """As Formgrader does."""
        with self.course.gradebook() as book:
            grade = book.find_grade(cell, assignment, assignment, student)
            grade.manual_score, grade.needs_manual_grade = mark, False
            if comment:
                book.find_comment(cell, assignment, assignment, student).manual_comment = comment
            book.db.commit()

    def result(self, student, assignment="lab"):
        return Result.read(self.root / "autograded" / student / assignment)

    def feedback(self, student, assignment="lab"):
        path = self.root / "feedback" / student / assignment / f"{assignment}.html"
        return path.read_text(encoding="utf-8")

    def csv(self, name="grades.csv"):
        with (self.root / name).open(encoding="utf-8", newline="") as file:
            return {(row["student_id"], row["assignment"]): row for row in csv.DictReader(file)}

    def start(self, program, *arguments):
        """`wristlab` or `nbgrader`, as a user would run it in the course's folder."""
        scripts = Path(sys.executable).parent
        environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.Popen(
            [scripts / program, *arguments], cwd=self.root, env=environment, encoding="utf-8",
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip

    def run(self, program, *arguments):
        output = (process := self.start(program, *arguments)).communicate()[0]
        assert process.returncode == 0, output
        return output


@pytest.fixture(scope="session")
def new_school(repository, tmp_path_factory):
    """Makes copies of the tiny course, each with an empty gradebook."""
    template = tmp_path_factory.mktemp("template")
    shutil.copy(repository / "nbgrader_config.py", template)
    for name in ("lab", "plain"):
        (folder := template / "source" / name).mkdir(parents=True)
        nbformat.write(master(declared=name == "lab"), folder / f"{name}.ipynb")
    (template / "source" / "lab_exercises.py").write_text(DECLARATIONS, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        build(template)
    with School(template).course.gradebook():
        pass

    def make():
        root = tmp_path_factory.mktemp("school") / "cours d'été"
        return School(shutil.copytree(template, root))

    return make


@pytest.fixture
def school(new_school):
    return new_school()


@pytest.fixture(scope="session")
def cell_maker():
    return graded
