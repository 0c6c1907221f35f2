"""Read a chapter's master notebook: its answers, tests and written questions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.utils import is_grade, is_solution

from wristlab.checks.declarations import Exercise, load_exercises

HIDDEN_CALL = re.compile(r"""check\.hidden\(\s*["'](\w+)["'],\s*points=([\d.]+)\s*\)""")


def chapter_names(root: Path) -> list[str]:
    """The assignments under `root/source`, in order."""
    names = {path.parent.name for path in (root / "source").glob("[!.]*/*.ipynb")}
    if not names:
        raise ValueError(f"No masters in {root / 'source'}. Run this in the course's folder.")
    return sorted(names)


def read_cells(folder: Path) -> list[Any]:
    """The cells of every notebook of one assignment."""
    notebooks = (nbformat.read(path, 4) for path in sorted(folder.glob("*.ipynb")))
    return [cell for notebook in notebooks for cell in notebook.cells]


def grade_id(cell: Any) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def region(source: str, marker: str) -> list[str]:
    """The lines between `BEGIN <marker>` and `END <marker>`."""
    found = re.findall(rf"BEGIN {marker}.*?\n(.*?)[^\n]*END {marker}", source, flags=re.DOTALL)
    return "\n".join(found).splitlines()


def define_answer(cells: list[Any], name: str, source: str | None = None) -> Any:
    """The function that the answer cell `name`, or else `source`, defines after set-up alone."""
    sources = {grade_id(cell): cell.source for cell in cells}
    # The set-up cell's other statements need a kernel; an answer needs only its imports.
    imports = re.findall(r"^(?:import .*|from \S+ import (?:\([^)]*\)|.*))", sources["setup"], re.M)
    namespace: dict[str, Any] = {"__name__": "answer"}
    exec("\n".join([*imports, source or sources[name]]), namespace)
    return namespace.get(name)


@dataclass(frozen=True)
class Master:
    name: str
    cells: list[Any]
    exercises: dict[str, Exercise]

    @classmethod
    def read(cls, root: Path, name: str) -> "Master":
        source = root / "source"
        return cls(name, read_cells(source / name), load_exercises(source, name))

    @property
    def tests(self) -> dict[str, Any]:
        """The test cell of each exercise that has one."""
        return {m[1]: cell for cell in self.cells for m in HIDDEN_CALL.finditer(cell.source)}

    @property
    def written_questions(self) -> list[tuple[Any, Any]]:
        """Each manually marked answer cell, after the cell that asks for it."""
        pairs = zip(self.cells, self.cells[1:])
        return [(ask, answer) for ask, answer in pairs if is_grade(answer) and is_solution(answer)]

    @property
    def headings(self) -> list[str]:
        prose = "\n".join(cell.source for cell in self.cells if cell.cell_type == "markdown")
        return re.findall(r"^#+ (.*?)\s*$", prose, flags=re.MULTILINE)
