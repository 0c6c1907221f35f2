"""An assignment as the grader needs it: its masters, their released form, files and exercises."""

import contextlib
import copy
import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.nbgraderformat import ValidationError
from nbgrader.utils import find_all_files, is_grade, is_locked, is_solution, is_task

from wristlab import checks
from wristlab.checks.declarations import Exercise, load_exercises
from wristlab.grading.settings import Course
from wristlab.grading.statements import parse
from wristlab.publishing.masters import HIDDEN_CALL, grade_id

# nbgrader's own steps from a master to a release, in the three stages that we keep.
_STAGES = (
    ("IncludeHeaderFooter", "InstantiateTests", "LockCells", "ClearOutput", "CheckCellMetadata"),
    ("ClearSolutions", "ComputeChecksums"),
    ("ClearHiddenTests", "ClearMarkScheme"),
)
_LOG = logging.getLogger(__name__)  # not Formgrader's, whose dialog would show every step


def is_test(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and is_grade(cell) and not is_solution(cell)


def is_fixed(cell: NotebookNode) -> bool:
    """Whether students may not change it."""
    return is_locked(cell) or is_task(cell)


@dataclass(frozen=True, eq=False)
class MasterNotebook:
    """Three forms of one notebook, cell for cell."""

    name: str
    solved: NotebookNode
    unsolved: NotebookNode  # with stubs for answers, but still with the hidden tests
    released: NotebookNode


@dataclass(frozen=True, eq=False)
class Assignment:
    name: str
    notebooks: list[MasterNotebook]
    files: dict[str, bytes]  # what lies beside the notebooks
    exercises: dict[str, Exercise]
    fingerprint: str  # of everything on the course's side that can change a mark

    @classmethod
    def read(cls, course: Course, name: str) -> "Assignment":
        source = course.folder("source", course.require(name))
        notebooks = [_read_master(course, path) for path in sorted(source.glob("*.ipynb"))]
        files = {
            Path(path).relative_to(folder).as_posix(): Path(path).read_bytes()
            for folder in (course.folder("release", name), source)
            for path in sorted(find_all_files(str(folder), [*course.folders.ignore, "*.ipynb"]))
        }
        try:
            exercises = load_exercises(source.parent, name)
        except Exception as error:
            raise ValueError(f"The declarations of {name} cannot be read: {error!r}") from error
        for notebook in notebooks:
            _check_hidden_calls(notebook, exercises)
        others = {f"{other}_exercises.py" for other in course.assignments() if other != name}
        code = [path for path in source.parent.glob("*.py") if path.name not in others]
        code += [*Path(__file__).parent.glob("*.py"), *Path(checks.__file__).parent.rglob("*.py")]
        cells = [(c.source, c.metadata) for notebook in notebooks for c in notebook.solved.cells]
        described = json.dumps([cells, course.options.limits()], sort_keys=True).encode()
        parts = [described, *(path.read_bytes() for path in sorted(code)), *files.values()]
        return cls(name, notebooks, files, exercises, digest(*parts))

    @property
    def imports(self) -> list[str]:
        """The import statements worth running before any kernel is forked."""
        cells = [cell for notebook in self.notebooks for cell in notebook.released.cells]
        parsed = [parse(cell.source) or () for cell in cells if cell.cell_type == "code"]
        return [code.text for statements in parsed for code in statements if code.is_import]


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _read_master(course: Course, path: Path) -> MasterNotebook:
    stages, resources = [], {"metadata": {"path": str(path.parent)}}
    try:
        notebook = nbformat.read(path, 4)
        if (
            language := notebook.metadata.get("kernelspec", {}).get("language", "python")
        ) != "python":
            raise ValueError(f"it is written in {language}, and only Python can be graded")
        with contextlib.chdir(course.root):  # headers and footers are named from there
            for steps in _STAGES:
                for step in steps:
                    run = getattr(preprocessors, step)(config=course.config, log=_LOG)
                    notebook, resources = run(notebook, resources)
                stages.append(copy.deepcopy(notebook))
    except (ValueError, RuntimeError, ValidationError) as error:
        raise ValueError(f"The master {path} cannot be used: {error}") from error
    return MasterNotebook(path.stem, *stages)


def _check_hidden_calls(notebook: MasterNotebook, exercises: dict[str, Exercise]) -> None:
    for cell in filter(is_test, notebook.unsolved.cells):
        where = f"The test {grade_id(cell)} of {notebook.name}"
        if (statements := parse(cell.source)) is None:
            raise ValueError(f"{where} is not valid Python.")
        for code in statements:
            call = HIDDEN_CALL.fullmatch(code.text)
            if "check.hidden(" in code.text and not (call and call[1] in exercises):
                raise ValueError(
                    f'{where} must call check.hidden("name", points=N) as a statement of its own, '
                    "naming an exercise that is declared beside the assignment's source folder."
                )
