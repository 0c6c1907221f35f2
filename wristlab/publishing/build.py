"""Generate `release/` and `solutions/` from `source/`, through nbgrader.

nbgrader works on a scratch copy with its own gradebook. A failed run therefore deletes nothing,
and adding a cell after grading began is no obstacle.
"""

import json
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbgrader.converters import GenerateAssignment, GenerateSolution, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import Execute
from traitlets.config import Config, PyFileConfigLoader

import utils
from wristlab.checks.checker import CARDS_FILE, CARDS_FORMAT
from wristlab.checks.running import answer_request
from wristlab.publishing.executing import execute
from wristlab.publishing.leaks import find_leaks
from wristlab.publishing.masters import (
    HIDDEN_CALL,
    Master,
    chapter_names,
    define_answer,
    grade_id,
    read_cells,
)
from wristlab.publishing.teaching_notes import teaching_notes
from wristlab.workspace import CLUTTER, files_in

OUTPUT_FOLDERS = ("release", "solutions")


def build(root: Path, chapters: list[str] | None = None) -> list[Path]:
    """Bring the generated files up to date and return those that changed.

    Raises ValueError, and writes nothing, if a master leaks or its model answers lose marks.
    """
    changes = pending_changes(root, chapters)
    for path, content in changes.items():
        if content is None:
            (root / path).unlink()
        else:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
    return list(changes)


def pending_changes(root: Path, chapters: list[str] | None = None) -> dict[Path, bytes | None]:
    """The generated files that differ from those in `root`; None for one that should go."""
    known = chapter_names(root)
    if unknown := set(chapters or []) - set(known):
        raise ValueError(f"No master named {sorted(unknown)}. There are {known}.")
    generated: dict[Path, bytes] = {}
    for name in chapters or known:
        generated |= _generate(root, Master.read(root, name))
    changes: dict[Path, bytes | None] = {
        path: content
        for path, content in generated.items()
        if not (root / path).is_file() or (root / path).read_bytes() != content
    }
    for folder in OUTPUT_FOLDERS:
        for name in chapters or ["."]:
            present = (path.relative_to(root) for path in files_in(root / folder / name).values())
            changes |= {path: None for path in present if path not in generated}
    return changes


def _generate(root: Path, master: Master) -> dict[Path, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        source = stage / "source" / master.name
        shutil.copytree(
            root / "source" / master.name, source, ignore=shutil.ignore_patterns(*CLUTTER)
        )
        extras = {}
        if master.exercises:
            extras[Path("source", master.name, CARDS_FILE)] = cards = _cards(master)
            (source / CARDS_FILE).write_bytes(cards)
        _run_nbgrader(root, stage, master.name)
        release = stage / "release" / master.name
        shown = [*files_in(release).values(), Path(utils.__file__)]
        if problems := find_leaks(shown, [master]) or list(_exercise_faults(master, release)):
            raise ValueError("\n- ".join([f"{master.name} cannot be released:", *problems]))
        if master.exercises:
            notes = teaching_notes(root, master).encode()
            extras[Path("solutions", master.name, "README.md")] = notes
        return extras | {
            # nbconvert writes the platform's line ends.
            path.relative_to(stage): _with_unix_lines(path)
            for folder in OUTPUT_FOLDERS
            for path in files_in(stage / folder).values()
        }


def _with_unix_lines(path: Path) -> bytes:
    is_notebook = path.suffix == ".ipynb"
    return path.read_text(encoding="utf-8").encode() if is_notebook else path.read_bytes()


def _cards(master: Master) -> bytes:
    """One line an exercise, rounded so that the last bits of a float cannot make it stale."""
    lines = []
    for name, exercise in master.exercises.items():
        card = exercise.card.to_json()
        for key in ("expected", "symptoms"):
            card[key] = json.loads(json.dumps(card[key]), parse_float=_rounded)
        lines.append(f"{json.dumps(name)}: {json.dumps(card)}")
    head = f'"format": {CARDS_FORMAT}, "chapter": {json.dumps(master.name)}'
    return ("{" + head + ', "exercises": {\n' + ",\n".join(lines) + "\n}}\n").encode()


def _rounded(digits: str) -> float:
    return round(float(f"{float(digits):.7g}"), 8) + 0.0


class _Errors(logging.Handler):
    """Keeps the causes that nbgrader only logs."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.causes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.causes += re.findall(r"^[\w.]+Error: (.*)", record.getMessage(), flags=re.MULTILINE)


def _run_nbgrader(root: Path, stage: Path, name: str) -> None:
    for path in (stage / "source" / name).glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        notebook.metadata.pop("widgets", None)  # saved widget state holds outputs
        nbformat.write(notebook, path)
    settings = root / "nbgrader_config.py"
    config = PyFileConfigLoader(str(settings)).load_config() if settings.is_file() else Config()
    config.CourseDirectory.update(
        root=str(stage),
        assignment_id=name,
        db_url=f"sqlite:///{stage / 'gradebook.db'}",
        solution_directory="solutions",
    )
    # Solutions are stored without outputs; `run_solutions` runs them.
    steps = GenerateSolution.class_traits()["preprocessors"].default()
    config.GenerateSolution.preprocessors = [step for step in steps if step is not Execute]
    config.GenerateSolution.permissions = 644
    log, errors = logging.Logger("build"), _Errors()
    log.addHandler(errors)
    try:
        for converter in (GenerateAssignment, GenerateSolution):
            converter(CourseDirectory(config=config), config=config, log=log).start()
    except NbGraderException as error:
        raise ValueError(f"nbgrader refuses {name}: {' '.join(errors.causes) or error}") from error


def _exercise_faults(master: Master, release: Path) -> Iterator[str]:
    answers = {grade_id(cell) for cell in master.cells}
    released = read_cells(release)
    for name in sorted({*master.exercises, *master.tests}):
        if not (name in master.exercises and name in master.tests and name in answers):
            yield f"{name} needs a declaration, an answer cell with that id, and a hidden test."
            continue
        exercise, test = master.exercises[name], master.tests[name]
        if float(dict(HIDDEN_CALL.findall(test.source))[name]) != test.metadata.nbgrader.points:
            yield f"{name}: `points=` differs from the points of its cell."
        if exercise.section not in master.headings:
            yield f"{name}: no heading reads {exercise.section!r}."
        try:
            model, stub = (
                exercise.mark(answer_request(define_answer(cells, name), exercise.hidden_request()))
                for cells in (master.cells, released)
            )
        except Exception as error:
            yield f"{name} cannot be tried: {error!r}"
            continue
        if model.fraction < 1:
            yield f"The solution to {name} fails on {list(model.failed_skills)}. {model.diagnosis}"
        if stub.fraction > 0:
            yield f"The released stub of {name} earns marks: its answer has leaked."


def require_fresh(root: Path, chapters: list[str] | None = None) -> None:
    if stale := pending_changes(root, chapters):
        raise ValueError("\n- ".join(["Stale; run `wristlab build`:", *map(str, stale)]))


def run_solutions(root: Path, chapters: list[str] | None = None) -> None:
    """Raise ValueError if a solved notebook fails: nbgrader's own commands would exit with 0."""
    folders = [root / "solutions" / name for name in chapters or chapter_names(root)]
    execute([path for folder in folders for path in sorted(folder.glob("*.ipynb"))])
