"""`wristlab build`, on a course made of the example in docs/exercises.md."""

import re

import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from wristlab.cli import main

MASTER = "source/lab/lab.ipynb"


def graded(source, name, **flags):
    fields = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    metadata = {"nbgrader": fields | {"grade_id": name} | flags}
    return new_code_cell(source.strip(), id=name, metadata=metadata)


@pytest.fixture
def course(tmp_path, repository, monkeypatch):
    manual = (repository / "docs/exercises.md").read_text(encoding="utf-8")
    declaration, answer, test = re.findall(r"```python\n(.*?)```", manual, flags=re.DOTALL)
    setup = "import numpy as np\nfrom wristlab.checks import Checker\ncheck = Checker()"
    cells = [
        new_markdown_cell("## Counting changes", id="heading"),
        graded(setup, "setup", locked=True),
        new_code_cell("lesson = 1", id="lesson"),
        graded(answer, "count_changes", solution=True),
        graded(test, "test_count_changes", grade=True, locked=True, points=2),
    ]
    root = tmp_path / "cours été"
    (root / "source/lab").mkdir(parents=True)
    (root / "source/lab_exercises.py").write_text(declaration)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), root / MASTER)
    monkeypatch.chdir(root)
    assert build().exit_code == 0
    return root


def build(*options):
    return CliRunner().invoke(main, ["build", *options])


def edit(path, *replacements):
    text = path.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def contents(root):
    return {path: path.read_bytes() for path in root.glob("[rs][eo]l*/*/*")}


def test_the_build_is_reproducible_and_releases_no_secret(course):
    assert build().output == "Already up to date.\n"
    assert build("--check").exit_code == 0
    released = "".join(path.read_text() for path in (course / "release/lab").iterdir())
    assert "NotImplementedError" in released
    assert not re.search(r"count_nonzero|check\.hidden|rng\.|np\.diff", released)
    assert "count_nonzero" in (course / "solutions/lab/lab.ipynb").read_text()
    assert not (course / "gradebook.db").exists()


@pytest.mark.parametrize("path", [MASTER, "release/lab/lab.ipynb", "solutions/lab/lab.ipynb"])
def test_check_fails_on_stale_output(course, path):
    edit(course / path, ("lesson = 1", "lesson = 2"))
    result = build("--check")
    assert (result.exit_code, "Stale" in result.output) == (1, True)


def test_check_fails_on_a_stray_released_file(course):
    (course / "release/lab/answers.py").write_text("")
    assert "answers.py" in build("--check").output


def test_check_fails_on_a_solution_that_does_not_run(course):
    edit(course / MASTER, ("lesson = 1", "1 / 0"))
    assert build().exit_code == 0
    result = build("--check")
    assert (result.exit_code, "ZeroDivisionError" in result.output) == (1, True)


@pytest.mark.parametrize(
    ("replacements", "cause"),
    [
        ([("HIDDEN TESTS", "HIDEN TESTS")], "mistyped"),
        ([("HIDDEN TESTS", "hidden test"), ("check.hidden(", "str(")], "mistyped"),
        ([("END HIDDEN TESTS", "END")], "No end hidden tests"),
        ([("lesson = 1", "# return np.count_nonzero(y[1:] != y[:-1])")], "holds the answer"),
        ([("y[1:] != y[:-1]", "y[1:] > y[:-1]")], "solution to count_changes fails"),
        ([("points=2", "points=3")], "points"),
        ([("## Counting changes", "## Other")], "heading"),
    ],
)
def test_a_faulty_master_is_refused_and_the_release_is_kept(course, replacements, cause):
    before = contents(course)
    edit(course / MASTER, *replacements)
    for result in (build(), build("--check")):
        assert result.exit_code == 1
        assert cause in result.output
    assert contents(course) == before != {}


def test_declarations_inside_the_chapter_are_refused(course):
    (course / "source/lab/lab_exercises.py").write_text("")
    assert "hidden cases" in build().output
