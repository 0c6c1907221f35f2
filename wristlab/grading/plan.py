"""Choose which statements to run before a test, and in what order.

A notebook is read in two ways. *Repaired*, the course's cells are as the master has them, and the
student's extra cells give only what the answers use and the course does not define. *As written*,
everything that the student added runs too, as it would under Run All.
"""

import bisect
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wristlab.grading.rebuild import ANSWER, EXTRA, LESSON, LOCKED, TEST, Cell, Rebuilt
from wristlab.grading.statements import ANY_NAME, Code, parse
from wristlab.publishing.masters import HIDDEN_CALL

_BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_"))
_STUDENT = (ANSWER, EXTRA)


@dataclass(frozen=True)
class Step:
    """A statement in its place. It is the same step in both readings."""

    cell: int  # in the rebuilt notebook
    number: int
    role: str
    code: Code

    @property
    def by_student(self) -> bool:
        return self.role in _STUDENT

    @property
    def exercise(self) -> tuple[str, float] | None:
        """The name and points, if this is a declared exercise's hidden test."""
        call = HIDDEN_CALL.fullmatch(self.code.text) if self.role == TEST else None
        return (call[1], float(call[2])) if call else None

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(self.exercise[:1]) if self.exercise else self.code.reads


@dataclass(frozen=True)
class Plan:
    preparation: list[Step]
    target: list[Step]
    restored: frozenset[str] | None  # names put back as the course left them, before each cell


class Reading:
    """One reading of a rebuilt notebook. `exercises` are the names of its declared exercises."""

    def __init__(self, notebook: Rebuilt, exercises: Iterable[str], as_written: bool) -> None:
        self.notebook, self.exercises, self.as_written = notebook, set(exercises), as_written
        self.steps = self._without_false_answers(
            [step for at, cell in enumerate(notebook.cells) for step in self._read(at, cell)]
        )
        self.providers: dict[str, list[int]] = defaultdict(list)
        for position, step in enumerate(self.steps):
            for name in step.code.binds | step.code.changes:
                self.providers[name].append(position)
        self._find_course_names()

    def _read(self, at: int, cell: Cell) -> Iterator[Step]:
        own = parse(cell.own.source) if cell.own and cell.own.cell_type == "code" else None
        if cell.index is None or cell.role == ANSWER:
            yield from (Step(at, n, cell.role, code) for n, code in enumerate(own or ()))
            return
        original = self.notebook.master.unsolved.cells[cell.index]
        given = parse(original.source) or () if original.cell_type == "code" else ()
        forms = {code.form for code in given}
        visible_checks = {f"check({q}{name}{q})" for name in self.exercises for q in "\"'"}
        if self.as_written and cell.role == LESSON and own and forms != {c.form for c in own}:
            for n, code in enumerate(own, len(given)):
                yield Step(at, n, LESSON if code.form in forms else EXTRA, code)
            return
        for n, code in enumerate(given):
            if code.text not in visible_checks:
                yield Step(at, n, cell.role, code)
        for n, code in enumerate(own or (), len(given)):
            if code.form not in forms:
                yield Step(at, n, EXTRA, code)

    def _without_false_answers(self, steps: list[Step]) -> list[Step]:
        """Neither a stub nor another assignment's cell may take the place of a real answer."""

        def false(step: Step) -> bool:
            return step.code.is_stub or self.notebook.cells[step.cell].foreign

        real = _bound(step.code for step in steps if step.by_student and not false(step))
        return [
            step
            for step in steps
            if not (step.by_student and false(step) and step.code.binds & real)
            and (step.by_student or not step.code.binds & self.exercises)
        ]

    def _find_course_names(self) -> None:
        cells = [cell for cell in self.notebook.cells if cell.role == ANSWER]
        solved = self.notebook.master.solved.cells
        model = [code for cell in cells for code in parse(solved[cell.index].source) or ()]
        given = [step for step in self.steps if step.role in (LESSON, LOCKED)]
        imported = _bound(step.code for step in given if step.code.is_import)
        asked = _bound(code for code in model if not code.is_import) | self.exercises
        used = frozenset().union(*(code.reads for code in model))
        locked = _bound(step.code for step in given if step.role == LOCKED)
        defined = _bound(step.code for step in given if step.code.is_definition)
        # Guarded names are put back, in either reading, before a test that uses them.
        # A name that the model answers set, or may alter, is the student's to set.
        self.guarded = (_BUILTINS | imported | defined | (locked - used)) - asked
        altered = frozenset().union(*(code.changes for code in model)) - imported
        self.lesson_names = _bound(step.code for step in given) - locked - asked - altered
        self.course_names = (self.guarded | locked | self.lesson_names) - asked - altered

    def plan(self, at: int) -> Plan:
        """What to run for the test, or manually marked answer, in cell `at`."""
        target = [p for p, step in enumerate(self.steps) if step.cell == at and step.role != EXTRA]
        if not target:
            return Plan([], [], None)
        start = target[0]
        tested = frozenset().union(*(self.steps[p].reads for p in target)) & self.exercises
        own_cells = {s.cell for s in self.steps if s.role == ANSWER and s.code.binds & tested}
        own_names = _bound(step.code for step in self.steps if step.cell in own_cells)
        protected = self.course_names - (own_names & self.lesson_names)
        needed, optional = set(target), set()
        for position, step in enumerate(self.steps[:start]):
            if not self.exercises:
                # Nothing says what an ordinary test relies on, so all before it runs.
                if step.role != EXTRA or self.as_written:
                    needed.add(position)
            elif step.role == LOCKED:
                needed.add(position)
            elif (self.as_written and step.by_student) or (
                step.cell in own_cells and not self._follows_answer(position, tested)
            ):
                optional.add(position)
        places = self._resolve(needed, frozenset() if self.as_written else protected)
        places = {position: position for position in optional} | places
        order = sorted(places.keys() - target, key=lambda p: (places[p], places[p] == p, p))
        return Plan(
            [self.steps[position] for position in order],
            [self.steps[position] for position in target],
            None if self.as_written else protected,
        )

    def _follows_answer(self, position: int, tested: frozenset[str]) -> bool:
        """Lines that try an answer out, below its definition, cannot affect it."""
        cell = self.steps[position].cell
        later = (self.steps[p] for name in tested for p in self.providers[name] if p >= position)
        return not any(step.cell == cell for step in later)

    def _resolve(self, roots: set[int], protected: frozenset[str]) -> dict[int, int]:
        """The positions of `roots` and all that they need, each with the place where it runs.

        A statement runs in its own place, unless something above needs it and has nothing else.
        """
        places = {position: position for position in roots}
        pending = [(name, p, p) for p in roots for name in self.steps[p].reads]
        seen = set(pending)
        while pending:
            name, reader, place = pending.pop()
            for position in self._providers_of(name, reader, protected):
                step = self.steps[position]
                places[position] = min(places.get(position, position), place)
                wants = {(other, position, places[position]) for other in step.reads}
                wants |= {(other, reader, place) for other in step.code.reads_later}
                pending += wants - seen
                seen |= wants
        return places

    def _providers_of(self, name: str, reader: int, protected: frozenset[str]) -> list[int]:
        """The statements that make `name` what it is at `reader`, or else at the notebook's end."""
        everywhere = [
            position
            for position in self.providers.get(name, [])
            if name not in protected or not self.steps[position].by_student
        ]
        binders = [position for position in everywhere if name in self.steps[position].code.binds]
        if not binders:
            unknown = name not in protected and name != ANY_NAME
            return self.providers.get(ANY_NAME, []) if unknown else []
        if binders[0] >= reader and (name in _BUILTINS or name in self.steps[reader].code.binds):
            return []
        end = reader if binders[0] < reader else len(self.steps)
        chosen = []
        for position in reversed(everywhere[: bisect.bisect_left(everywhere, end)]):
            step = self.steps[position]
            is_module = name not in step.code.binds and self.steps[binders[0]].code.is_import
            if is_module or (step.role == TEST and position > reader):
                continue  # `plt.plot(...)` is not needed by whatever else uses `plt`
            chosen.append(position)
            if step.code.replaces and name in step.code.binds:
                break
        return chosen


def _bound(statements: Iterable[Code]) -> frozenset[str]:
    return frozenset().union(*(code.binds for code in statements))
