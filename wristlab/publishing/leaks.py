"""Find answers and hidden tests in what students are given."""

import difflib
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbgrader.utils import is_solution

from wristlab.publishing.masters import HIDDEN_CALL, Master, grade_id, region

MARKERS = [f"{edge} {what}" for edge in ("BEGIN", "END") for what in ("SOLUTION", "HIDDEN TESTS")]
SHORTEST_TELLING_LINE = 16


def _squeeze(line: str) -> str:
    return "".join(line.split()).lstrip("#")


def _telling(lines: list[str]) -> set[str]:
    return {line for line in map(_squeeze, lines) if len(line) >= SHORTEST_TELLING_LINE}


def _secrets(master: Master) -> Iterator[tuple[str, set[str]]]:
    for cell in master.cells:
        if is_solution(cell):
            answer = region(cell.source, "SOLUTION") or cell.source.splitlines()
            yield f"the answer to {master.name}/{grade_id(cell)}", _telling(answer)
        yield (
            f"the hidden test {master.name}/{grade_id(cell)}",
            _telling(region(cell.source, "HIDDEN TESTS")),
        )


def _looks_like_marker(line: str) -> bool:
    words = line.strip("#= \t").upper()
    is_comment = line.lstrip().startswith("#")
    return is_comment and bool(difflib.get_close_matches(words, MARKERS, cutoff=0.8))


def leaks_in(path: Path, masters: list[Master]) -> Iterator[str]:
    """What the notebook or text file at `path` gives away."""
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, 4).cells
        lines = [line for cell in cells for line in cell.source.splitlines()]
        for line in lines:
            if _looks_like_marker(line) or HIDDEN_CALL.search(line):
                yield f"{path.name} shows `{line.strip()}`: is a marker mistyped or missing?"
    else:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    if path.name.endswith("_exercises.py"):
        yield f"{path.name} holds answers and hidden cases."
    shown = _telling(lines)
    for master in masters:
        for what, secret in _secrets(master):
            # One shared line of a longer answer is an idiom; most of them are the answer.
            if secret and len(secret & shown) >= 0.6 * len(secret):
                yield f"{path.name} holds {what}."
