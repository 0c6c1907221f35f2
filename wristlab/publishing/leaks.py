"""Find answers and hidden tests in what students are given."""

import difflib
import inspect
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
    for exercise in master.exercises.values():
        for function in (exercise.reference, *(known.function for known in exercise.mistakes)):
            code = inspect.getsource(function.__code__)
            lines = code[code.index(f"def {function.__name__}(") :].splitlines()
            yield f"the code of {master.name}/{function.__name__}", _telling(lines[1:])


def _looks_like_marker(line: str) -> bool:
    words = line.strip("#= \t").upper()
    is_comment = line.lstrip().startswith("#")
    return is_comment and bool(difflib.get_close_matches(words, MARKERS, cutoff=0.8))


def find_leaks(paths: list[Path], masters: list[Master]) -> list[str]:
    """What the notebooks and text files at `paths` give away."""
    secrets = [(what, lines) for master in masters for what, lines in _secrets(master) if lines]
    return [leak for path in paths for leak in _leaks_in(path, secrets)]


def _leaks_in(path: Path, secrets: list[tuple[str, set[str]]]) -> Iterator[str]:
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
    for what, secret in secrets:
        # One shared line of a longer answer is an idiom; most of them are the answer.
        if len(secret & shown) >= 0.6 * len(secret):
            yield f"{path.name} holds {what}."
