"""What every chapter must have."""

import ast
from pathlib import Path

import pytest
from nbgrader.utils import is_grade, is_solution

from wristlab.publishing.build import pending_changes
from wristlab.publishing.masters import Master, chapter_names

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=chapter_names(ROOT))
def master(request):
    return Master.read(ROOT, request.param)


def lesson_code(master):
    cells = [cell for cell in master.cells if cell.cell_type == "code"]
    return "\n".join(cell.source for cell in cells if not (is_grade(cell) or is_solution(cell)))


def test_generated_files_are_fresh_and_leak_nothing(master):
    assert list(pending_changes(ROOT, [master.name])) == []


def test_has_the_parts_of_a_lesson(master):
    for part in ("**Objectives", "**Before you start", "**Time"):
        assert part in master.cells[0].source
    assert {"Check yourself", "Summary"} <= set(master.headings)
    assert "explore(" in lesson_code(master)
    assert master.written_questions
    for _, answer in master.written_questions:
        assert "**Rubric" in answer.source


def test_figures_go_through_show_which_demands_alt_text(master):
    assert "plt.show" not in lesson_code(master)
    assert "show(" in lesson_code(master)


def test_no_cell_depends_on_an_answer(master):
    def names(source):
        return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}

    assert not names(lesson_code(master)) & set(master.exercises)
    for cell in master.cells:
        if cell.cell_type == "code" and is_solution(cell):
            assert not names(cell.source) & set(master.exercises)


def test_masters_hold_no_outputs(master):
    assert not any(cell.get("outputs") for cell in master.cells)
