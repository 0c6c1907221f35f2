"""Find a student's notebooks in their folder, and read them without trusting anything in them."""

import fnmatch
import importlib.machinery
import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from nbformat import NotebookNode

from wristlab.grading.assignment import Assignment, MasterNotebook, digest
from wristlab.grading.rebuild import Rebuilt, rebuild
from wristlab.grading.results import EMPTY, MISSING, UNREADABLE, WRONG_NOTEBOOK, Result
from wristlab.grading.settings import Course
from wristlab.grading.statements import LONGEST_CELL, parse

EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")
MOST_BYTES = 200 * 2**20  # twice what nbgrader's exchange accepts
MOST_FILES = 500
MOST_CELLS = 2000
MOST_CHARACTERS = 3_000_000  # of the cells' text, without their outputs
MOST_STATEMENTS = 5000


@dataclass
class Submission:
    """The regular files of one `submitted/<student>/<assignment>/`. Links are never followed."""

    files: dict[str, bytes] = field(default_factory=dict)
    exchange: dict[str, bytes] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, course: Course, assignment: str, student: str) -> "Submission":
        folder, submission, room = (
            course.folder("submitted", assignment, student),
            cls(),
            MOST_BYTES,
        )
        ignored = [*course.folders.ignore, ".*", "__MACOSX"]
        paths = []
        for parent, folders, names in os.walk(folder):
            folders[:] = [f for f in folders if not any(fnmatch.fnmatch(f, p) for p in ignored)]
            paths += [
                Path(parent, n) for n in names if not any(fnmatch.fnmatch(n, p) for p in ignored)
            ]
        for path in sorted(
            paths, key=lambda p: (p.name not in EXCHANGE_FILES, not _is_notebook(p.name), p)
        ):
            name = path.relative_to(folder).as_posix()
            fits = len(submission.files) < MOST_FILES and path.lstat().st_size <= room
            if path.is_symlink() or not path.is_file() or not fits:
                submission.skipped.append(name)
            else:
                content = path.read_bytes()
                (submission.exchange if name in EXCHANGE_FILES else submission.files)[name] = (
                    content
                )
                room -= len(content)
        return submission

    @property
    def fingerprint(self) -> str:
        return digest(*map(os.fsencode, [*self.files, *self.skipped]), *self.files.values())

    def notebooks(self, assignment: Assignment, result: Result) -> dict[str, Rebuilt | str]:
        """For each master, the notebook to mark, or the status that says why there is none.

        Of several copies, the one with the most answers counts; then the one with the released
        name; then the last in order of name.
        """
        copies: dict[str, dict[str, Rebuilt | str]] = {nb.name: {} for nb in assignment.notebooks}
        for name in filter(_is_notebook, [*self.files, *self.skipped]):
            stem = PurePosixPath(name).name.casefold()
            named = [nb for nb in assignment.notebooks if stem.startswith(nb.name.casefold())]
            masters = sorted(named, key=lambda nb: len(nb.name))[-1:] or assignment.notebooks
            found = {master.name: self._rebuild(name, master) for master in masters}
            best = max(found, key=lambda key: getattr(found[key], "recognised", 0))
            copies[best][name] = found[best]
        return {master: _choose(master, found, result) for master, found in copies.items()}

    def _rebuild(self, name: str, master: MasterNotebook) -> Rebuilt | str:
        content = self.files.get(name)
        if content is not None and not content.strip():
            return EMPTY
        try:
            cells = as_submitted(json.loads(content or b"")["cells"])
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return UNREADABLE
        if not any(cell.source.strip() for cell in cells):
            return EMPTY
        notebook = rebuild(master, cells)
        is_ours = notebook.answers_found or 2 * notebook.recognised > len(master.released.cells)
        return notebook if is_ours else WRONG_NOTEBOOK

    def own_files(self, assignment: Assignment, result: Result) -> dict[str, bytes]:
        """The student's other files, less those that would stand in for a library or ours."""
        taken = {_module_name(name) for name in assignment.files}
        others = {n: content for n, content in self.files.items() if not _is_notebook(n)}
        own = {
            name: content
            for name, content in others.items()
            if _module_name(name) not in taken and not _shadows_library(name)
        }
        ignored = [n for n in others if n not in own and others[n] != assignment.files.get(n)]
        ignored += [name for name in self.skipped if not _is_notebook(name)]
        if ignored:
            result.notes.append(f"These files were ignored: {_listed(ignored)}.")
        if own:
            result.notes.append(
                f"These files were used only where an answer needs them: {_listed(own)}."
            )
        return own


def _choose(master: str, copies: dict[str, Rebuilt | str], result: Result) -> Rebuilt | str:
    proper = f"{master}.ipynb"
    usable = {name: copy for name, copy in copies.items() if isinstance(copy, Rebuilt)}
    if not usable:
        return copies.get(proper) or next(iter(copies.values()), MISSING)
    chosen = max(usable, key=lambda name: (len(usable[name].attempted), name == proper, name))
    if len(copies) > 1:
        result.notes.append(
            f"There were several notebooks: {_listed(copies)}. "
            f"`{chosen}` was marked, as none has more answers."
        )
        result.attention += result.notes[-1:] if len(usable) > 1 or chosen != proper else []
    elif chosen != proper:
        result.notes.append(f"`{chosen}` was marked as `{proper}`.")
    return usable[chosen]


def _listed(names: Any) -> str:
    shown = [f"`{name}`" for name in sorted(names)]
    return ", ".join(shown[:20] + [f"and {len(shown) - 20} more"] * (len(shown) > 20))


def _is_notebook(name: str) -> bool:
    """Browsers add `.json` or `.txt` to a downloaded notebook's name."""
    return name.casefold().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def _module_name(name: str) -> str:
    top, slash, _ = name.partition("/")
    return top if slash else top.removesuffix(".py")


def _shadows_library(name: str) -> bool:
    module = name.partition("/")[0].partition(".")[0]
    if not name.endswith((".py", ".pyc", ".so")):
        return False
    spec = importlib.machinery.PathFinder.find_spec(module) if module.isidentifier() else None
    return module in sys.stdlib_module_names or bool(spec and spec.origin)


def as_submitted(stored_cells: list[Any]) -> list[NotebookNode]:
    """A notebook's cells with only the fields that we use. A fault elsewhere does no harm."""
    if len(stored_cells) > MOST_CELLS:
        raise ValueError("too many cells")
    cells = []
    for stored in stored_cells:
        metadata, kind = stored.get("metadata"), stored.get("cell_type")
        marks = metadata.get("nbgrader") if isinstance(metadata, dict) else None
        labelled = isinstance(marks, dict) and isinstance(marks.get("grade_id"), str)
        source = as_text(stored.get("source"))[: LONGEST_CELL + 1]
        cells.append(
            NotebookNode(
                id=str(stored.get("id")),
                cell_type=kind if kind in ("code", "markdown") else "raw",
                source=source if len(source) > LONGEST_CELL else re.sub(r"\r\n?", "\n", source),
                metadata=NotebookNode({"nbgrader": NotebookNode(marks)} if labelled else {}),
                outputs=stored.get("outputs"),
                attachments=stored.get("attachments"),
            )
        )
    if sum(len(cell.source) for cell in cells) > MOST_CHARACTERS:
        raise ValueError("too much text")
    if sum(len(parse(c.source) or ()) for c in cells if c.cell_type == "code") > MOST_STATEMENTS:
        raise ValueError("too many statements")
    return cells


def as_text(stored: Any) -> str:
    """Notebooks hold text whole or as a list of lines."""
    lines = stored if isinstance(stored, list) else [stored]
    text = "".join(line for line in lines if isinstance(line, str))
    return text.encode(errors="replace").decode()  # half of a surrogate pair cannot be saved
