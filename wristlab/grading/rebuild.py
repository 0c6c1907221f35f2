"""Set a student's cells in the master's frame, whatever became of the frame in their copy."""

import difflib
from collections import defaultdict
from dataclasses import dataclass

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, is_grade, is_solution

from wristlab.grading.assignment import MasterNotebook, is_fixed, is_test
from wristlab.grading.statements import names_bound, parse
from wristlab.publishing.masters import grade_id

LESSON, LOCKED, TEST, ANSWER, EXTRA = "lesson", "locked", "test", "answer", "extra"


@dataclass(eq=False)
class Cell:
    """One cell of the rebuilt notebook."""

    role: str
    index: int | None  # in the master
    own: NotebookNode | None  # the student's version; an answer always has one
    foreign: bool = False  # pasted from another assignment


@dataclass
class Rebuilt:
    master: MasterNotebook
    cells: list[Cell]
    recognised: int  # how many of the master's cells the student's notebook has
    attempted: set[int]  # the indices of the answers that are more than their stubs
    answers_found: int
    notes: list[str]


def rebuild(master: MasterNotebook, submitted: list[NotebookNode]) -> Rebuilt:
    """The master's cells in the master's order, with the student's answers and extra cells."""
    released = master.released.cells
    notes: list[str] = []
    submitted = _join_halves(submitted, released, notes)
    matched, copies = _match(master, submitted, notes)
    extras = _place_extras(submitted, released, matched, copies)
    attempted = _adopt_answers(master, matched, extras, notes)
    known = set(map(grade_id, released)) | {None}
    cells = []
    for index in range(-1, len(released)):
        if index >= 0:
            original, own = released[index], matched.get(index)
            notes += _damage(original, own)
            if is_solution(original):
                own = NotebookNode(own or original, cell_type=original.cell_type)
            elif own and (_same(own, original) or (is_fixed(original) and _is_older_release(own))):
                own = NotebookNode(own, source=original.source, cell_type=original.cell_type)
            cells.append(Cell(_role(original), index, own))
        cells += [Cell(EXTRA, None, cell, grade_id(cell) not in known) for cell in extras[index]]
    notes += [
        f"The cell `{grade_id(cell.own)}` belongs to another notebook, and was not marked."
        for cell in cells
        if cell.foreign
    ]
    found = sum(is_solution(released[index]) for index in matched)
    return Rebuilt(master, cells, len(matched), attempted, found, list(dict.fromkeys(notes)))


def _role(cell: NotebookNode) -> str:
    if is_solution(cell):
        return ANSWER
    return TEST if is_test(cell) else LOCKED if is_fixed(cell) else LESSON


def _same(one: NotebookNode, other: NotebookNode) -> bool:
    return one.source.split() == other.source.split() and (
        other.cell_type != "code" or one.source.strip() == other.source.strip()
    )


def _is_older_release(cell: NotebookNode) -> bool:
    """Whether the student left the cell as it came, though the master has since been corrected."""
    try:
        return cell.metadata.nbgrader["checksum"] == compute_checksum(cell)
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def _damage(original: NotebookNode, own: NotebookNode | None) -> list[str]:
    name = grade_id(original)
    if not name:
        return []
    if own is None and is_solution(original):
        return [f"The answer cell `{name}` is missing."]
    if own is None:
        return [f"The cell `{name}` was missing, and was put back."]
    if own.cell_type != original.cell_type:
        return [f"The cell `{name}` had become a {own.cell_type} cell, and was changed back."]
    if is_fixed(original) and not _same(own, original) and not _is_older_release(own):
        return [f"The cell `{name}` had been edited. The course's version was used."]
    if grade_id(own) != name:
        return [f"The cell `{name}` had lost its label, and was recognised by its content."]
    return []


def _join_halves(
    submitted: list[NotebookNode], released: list[NotebookNode], notes: list[str]
) -> list[NotebookNode]:
    """Mend a cell that was split in the middle of a statement."""
    fixed = {grade_id(cell) for cell in released if is_fixed(cell)}
    cells: list[NotebookNode] = []
    for cell in submitted:
        pair = [*cells[-1:], cell]
        names = {grade_id(part) for part in pair} - {None}
        joinable = len(pair) == 2 and len(names) < 2 and not names & fixed
        if joinable and all(part.cell_type == "code" and part.source.strip() for part in pair):
            whole = f"{pair[0].source}\n{cell.source}"
            lines = [line for line in cell.source.split("\n") if line.strip()[:1] not in ("", "#")]
            indented = lines and lines[0][0].isspace()
            broken = indented or any(parse(part.source) is None for part in pair)
            if broken and parse(whole) is not None:
                cells[-1] = NotebookNode(cell if grade_id(cell) else pair[0], source=whole)
                notes.append("Two cells held halves of one statement, and were joined.")
                continue
        cells.append(cell)
    return cells


def _match(
    master: MasterNotebook, submitted: list[NotebookNode], notes: list[str]
) -> tuple[dict[int, NotebookNode], set[int]]:
    """The student's version of each master cell, and the `id`s of needless copies of them."""
    released = master.released.cells
    by_name = {grade_id(cell): index for index, cell in enumerate(released)}
    by_id = {cell["id"]: index for index, cell in enumerate(released) if "id" in cell}
    by_source = defaultdict(list)
    for index, cell in enumerate(released):
        by_source[cell.source.strip()].append(index)
    claims, latest = defaultdict(list), -1
    for cell in submitted:
        if grade_id(cell):
            found = by_name.get(grade_id(cell))
        elif (found := by_id.get(cell.id)) is None and cell.source.strip():
            twins = by_source[cell.source.strip()]
            found = next((twin for twin in twins if twin > latest), max(twins, default=None))
        if found is not None:
            claims[found].append(cell)
            latest = found
    matched, copies = {}, set()
    for index, cells in claims.items():
        original = released[index]
        if len(cells) > 1 and grade_id(original):
            notes.append(f"The cell `{grade_id(original)}` appears {len(cells)} times.")
        matched[index] = cells[0] if len(cells) == 1 else _best_claim(master, index, cells)
        copies |= {
            id(cell) for cell in cells if _same(cell, original) or _same(cell, matched[index])
        }
        if is_solution(original) and original.cell_type == "markdown":
            # A marker should read every version of a written answer.
            texts = dict.fromkeys(cell.source for cell in cells if not _same(cell, original))
            matched[index].source = "\n\n".join(texts) or original.source
            copies |= set(map(id, cells))
    return matched, copies


def _best_claim(master: MasterNotebook, index: int, cells: list[NotebookNode]) -> NotebookNode:
    original = master.released.cells[index]
    if is_solution(original):
        wanted = names_bound(master.solved.cells[index].source)
        answers = [cell for cell in cells if not _same(cell, original)] or cells
        answers = [cell for cell in answers if names_bound(cell.source) & wanted] or answers
        return max(answers, key=lambda cell: cell.id == original.get("id"))
    return max(
        reversed(cells),
        key=lambda c: difflib.SequenceMatcher(None, c.source, original.source).quick_ratio(),
    )


def _place_extras(
    submitted: list[NotebookNode],
    released: list[NotebookNode],
    matched: dict[int, NotebookNode],
    copies: set[int],
) -> dict[int, list[NotebookNode]]:
    """The student's other cells, under the index of the master cell that each should follow."""
    indices = {id(cell): index for index, cell in matched.items()}
    order = [indices[id(cell)] for cell in submitted if id(cell) in indices]
    extras, anchor, seen = defaultdict(list), -1, 0
    for cell in submitted:
        if (index := indices.get(id(cell))) is None:
            if id(cell) not in copies and cell.source.strip():
                extras[anchor].append(cell)
            continue
        seen += 1
        following = (i for i in order[seen:] if not is_fixed(released[i]))
        # A test or set-up cell that was moved does not take the cells below it along.
        if not is_fixed(released[index]) or anchor < index < next(following, len(released)):
            anchor = index
    return extras


def _adopt_answers(
    master: MasterNotebook,
    matched: dict[int, NotebookNode],
    extras: dict[int, list[NotebookNode]],
    notes: list[str],
) -> set[int]:
    """Find answers in the student's own cells, and return the indices of all attempted answers."""
    attempted = set()
    for index, original in enumerate(master.released.cells):
        if not is_solution(original):
            continue
        if index in matched and not _same(matched[index], original):
            attempted.add(index)
        elif found := _stand_ins(master, index, extras):
            attempted.add(index)
            notes.append(f"The answer to `{grade_id(original)}` was found in another cell.")
            if original.cell_type == "code" and index in matched:
                continue  # it runs where it was written
            taken = found if original.cell_type == "markdown" else found[:1]
            whole = "\n\n".join(cell.source for cell in taken)
            matched[index] = NotebookNode(taken[0], source=whole, metadata=original.metadata)
            for cells in extras.values():
                cells[:] = [cell for cell in cells if id(cell) not in set(map(id, taken))]
    return attempted


def _stand_ins(
    master: MasterNotebook, index: int, extras: dict[int, list[NotebookNode]]
) -> list[NotebookNode]:
    """Extra cells that define the answer's function, or else stand right beside its cell."""
    original = master.released.cells[index]
    stubs = {name for code in parse(original.source) or () if code.is_stub for name in code.binds}
    anchors = sorted(extras) if stubs else [index - 1, index]
    cells = [
        cell
        for anchor in anchors
        for cell in extras[anchor]
        if cell.cell_type == original.cell_type and grade_id(cell) is None
    ]
    if is_grade(original) and not stubs:  # a person will judge
        return cells
    wanted = stubs or names_bound(master.solved.cells[index].source)
    return [
        cell
        for cell in cells
        if any(code.binds & wanted and not code.is_stub for code in parse(cell.source) or ())
    ]
