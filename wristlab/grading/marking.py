"""Run a rebuilt notebook's tests, and turn the kernel's replies into marks."""

import base64
import builtins
import math
import re
import threading
from dataclasses import dataclass, field
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import is_grade

from wristlab.checks.judging import NOT_ATTEMPTED, RIGHT, WRONG
from wristlab.grading.assignment import Assignment, digest
from wristlab.grading.plan import Plan, Reading, Step
from wristlab.grading.rebuild import ANSWER, EXTRA, LESSON, LOCKED, TEST, Rebuilt
from wristlab.grading.results import GRADED, CellResult, NotebookResult
from wristlab.grading.statements import parse
from wristlab.grading.supervisor import Kernel, KernelServer, Stopped
from wristlab.publishing.masters import grade_id

STOPPED, TO_MARK = "stopped", "to be marked"
COURSE_PATIENCE = 4  # the course's own statements may take this many times the limit
_HEADING = re.compile(r"^#+ (.*?)\s*$", re.MULTILINE)
_DECLARATIONS = threading.Lock()  # marking redirects this process's output while it runs


@dataclass
class _Session:
    """A kernel, kept for as long as each plan begins with what it has already run."""

    reading: Reading
    files: dict[str, bytes]
    seconds_left: float
    kernel: Kernel | None = None
    done: list[Step] = field(default_factory=list)
    abandoned_cell: int | None = None

    def close(self) -> None:
        kernel, self.kernel, self.done, self.abandoned_cell = self.kernel, None, [], None
        if kernel:
            kernel.close()


class Marker:
    """Marks one notebook. Afterwards `notes`, `attention` and `obstacles` say what it met.

    Obstacles are the failures that the sandbox or its limits may have caused.
    """

    def __init__(
        self,
        server: KernelServer,
        assignment: Assignment,
        notebook: Rebuilt,
        own_files: dict[str, bytes],
    ) -> None:
        self.server, self.notebook, self.own_files = server, notebook, own_files
        self.exercises = assignment.exercises
        tests = sum(cell.role == TEST for cell in notebook.cells)
        allowance = server.options.seconds * (10 + 2 * tests)
        self.repaired, self.as_written = (
            _Session(Reading(notebook, self.exercises, as_written), files, allowance)
            for as_written, files in (
                (False, assignment.files),
                (True, own_files | assignment.files),
            )
        )
        self.stopped: dict[Step, str] = {}
        self.steps: dict[str, Step] = {}  # by the file name that the kernel knows each by
        self.obstacles: list[str] = []
        self.notes: list[str] = []
        self.attention: list[str] = []

    def mark(self) -> NotebookResult:
        result, heading = NotebookResult(GRADED), ""
        try:
            for at, cell in enumerate(self.notebook.cells):
                if cell.index is None:
                    continue
                original = self.notebook.master.released.cells[cell.index]
                name = str(grade_id(original))
                if original.cell_type == "markdown" and cell.role != ANSWER:
                    heading = [heading, *_HEADING.findall(original.source)][-1]
                if cell.role == TEST:
                    result.cells[name] = self._mark_test(at, original)
                elif cell.role == ANSWER and cell.own:
                    if cell.index not in self.notebook.attempted:
                        result.unanswered.append(name)
                    if cell.own.cell_type == "code" and parse(cell.own.source) is None:
                        self.notes.append(f"The cell `{name}` is not valid Python, so did not run.")
                    if is_grade(original):
                        blank = CellResult(0, NOT_ATTEMPTED)
                        attempted = name not in result.unanswered
                        result.cells[name] = (
                            self._await_marker(at, cell.own) if attempted else blank
                        )
                if found := result.cells.get(name):
                    declared = self.exercises.get(found.exercise or "")
                    found.section = declared.section if declared else heading
        finally:
            self.repaired.close()
            self.as_written.close()
        for step, reason in self.stopped.items():
            if step.role != TEST:
                self.notes.append(f"`{step.code.headline}` {reason}, and was left out.")
        return result

    def _mark_test(self, at: int, original: NotebookNode) -> CellResult:
        """The better of the two readings' marks. The second runs only if it could differ."""
        first = self.repaired.reading.plan(at)
        result = self._attempt(self.repaired, first, original)
        if (result.score or 0) < original.metadata.nbgrader.points:
            second = self.as_written.reading.plan(at)
            if self.own_files or _may_differ(first, second):
                other = self._attempt(self.as_written, second, original)
                result = max(result, other, key=lambda attempt: attempt.score or 0)
            self._note_later_versions(first)
        if result.status == STOPPED:
            self.attention.append(f"{grade_id(original)}: {result.diagnosis}")
        return result

    def _note_later_versions(self, plan: Plan) -> None:
        for name in (step.exercise[0] for step in plan.target if step.exercise):
            versions = [step for step in self.repaired.reading.steps if name in step.code.binds]
            if len({step.code.form for step in versions}) > 1:
                text = f"`{name}` is defined more than once. The last above its test was marked."
                self.notes.append(text)
                self.attention.append(text)

    def _await_marker(self, at: int, answer: NotebookNode) -> CellResult:
        """An answer that a person marks. Code is run, so that they see its true outputs."""
        if answer.cell_type == "code":
            plan = self.as_written.reading.plan(at)
            answer.outputs = []
            try:
                self._prepare(self.as_written, plan)
                for step in plan.target:
                    reply = self._run(self.as_written, step, plan, display=True)
                    answer.outputs += _as_outputs(reply)
            except Stopped as reason:
                answer.outputs.append({"text": f"The code {reason}."})
        return CellResult(None, TO_MARK, answer_digest=digest(answer.source.strip().encode()))

    def _attempt(self, session: _Session, plan: Plan, original: NotebookNode) -> CellResult:
        points = float(original.metadata.nbgrader.points)
        declared = [step.exercise for step in plan.target if step.exercise]
        exercise = declared[0][0] if declared else None
        marks, reply = [], {}
        try:
            self._prepare(session, plan)
            for position, step in enumerate(plan.target):
                reply = self._run(session, step, plan)
                if reply.get("status") != "ok":
                    session.done += [s for s in plan.target[position + 1 :] if not s.exercise]
                    return self._explain(step, reply, original, exercise)
                if step.exercise:
                    with _DECLARATIONS:
                        marks.append(
                            self.exercises[step.exercise[0]].mark(reply.get("outputs", ""))
                        )
        except Stopped as reason:
            return CellResult(0, STOPPED, f"Your code {reason}.", exercise=exercise)
        if marks:
            weights = [weight or 1 for _, weight in declared]
            share = sum(mark.fraction * w for mark, w in zip(marks, weights)) / sum(weights)
            worst, (exercise, _) = min(zip(marks, declared), key=lambda pair: pair[0].fraction)
            failed = list(worst.failed_skills) if worst.status == WRONG else []
            result = CellResult(
                share * points, worst.status, worst.diagnosis, worst.example, failed, exercise,
                worst.mistake,
            )  # fmt: skip
            return self._blame_stopped_answer(result, plan)
        return self._partial_credit(reply.get("number"), points, original)

    def _partial_credit(self, number: Any, points: float, original: NotebookNode) -> CellResult:
        """As in nbgrader, a test whose last expression is a number earns that many points."""
        if not isinstance(number, float) or original.source.rstrip().endswith(";"):
            return CellResult(points, RIGHT)
        if not 0 <= number <= points:
            self.attention.append(f"{grade_id(original)} gave {number:g} points of {points:g}.")
        if number >= points:
            return CellResult(points, RIGHT)
        score = 0 if math.isnan(number) else max(number, 0)
        return CellResult(score, WRONG, "Your answer passed only part of this test.")

    def _blame_stopped_answer(self, result: CellResult, plan: Plan) -> CellResult:
        """An answer whose cell hung or crashed was attempted, though it defined nothing."""
        reasons = [self.stopped[step] for step in plan.preparation if step in self.stopped]
        if reasons and result.status == NOT_ATTEMPTED:
            return CellResult(0, STOPPED, f"Your code {reasons[-1]}.", exercise=result.exercise)
        return result

    def _explain(
        self, step: Step, reply: dict[str, Any], original: NotebookNode, exercise: str | None
    ) -> CellResult:
        """Why a test failed, in words from our side only: a kernel that has seen a hidden test
        could put that test's code into any message."""
        error = _error_type(reply)
        if error is NotImplementedError:
            return CellResult(0, NOT_ATTEMPTED, exercise=exercise)
        visible = step.code.form in {code.form for code in parse(original.source) or ()}
        verb = "failed" if error is AssertionError else f"stopped with {error.__name__}"
        words = [f"A {'visible' if visible else 'hidden'} test {verb}."]
        example = [step.code.text] if visible else []
        places = [(self.steps[file], line) for file, line in _frames(reply) if file in self.steps]
        if places:
            where, line = places[-1]
            if where.by_student:
                example += [f"at your line: {text.strip()}" for text in _lines(where, line)]
            elif error is AssertionError:
                words += [
                    text for first, last, text in where.code.messages if first <= line <= last
                ]
        return CellResult(0, WRONG, " ".join(words), "\n".join(example), exercise=exercise)

    def _prepare(self, session: _Session, plan: Plan) -> None:
        """Run the plan's preparation, starting again without any statement that stops a kernel."""
        for step in plan.target:
            if step in self.stopped:
                raise Stopped(self.stopped[step])
        while True:
            steps = self._without_stopped(plan.preparation)
            if session.done != steps[: len(session.done)]:
                session.close()
            try:
                for step in steps[len(session.done) :]:
                    self._run(session, step, plan)
                return
            except Stopped:
                if session.seconds_left <= 0:
                    raise

    def _without_stopped(self, steps: list[Step]) -> list[Step]:
        """A statement that stopped a kernel goes, and with it the rest of an answer or a test."""
        kept, broken = [], set()
        for step in steps:
            if step in self.stopped:
                broken |= {(step.cell, step.role)} if step.role in (ANSWER, TEST) else set()
            elif (step.cell, step.role) not in broken:
                kept.append(step)
        return kept

    def _run(
        self, session: _Session, step: Step, plan: Plan, display: bool = False
    ) -> dict[str, Any]:
        if session.seconds_left <= 0:
            raise Stopped("used up the time allowed for the whole notebook")
        previous = session.done[-1] if session.done else None
        session.done += [] if step.exercise else [step]  # no later plan repeats a hidden call
        if step.role == TEST and step.cell == session.abandoned_cell:
            return {}
        from_course = step.role in (LESSON, LOCKED)
        request: dict[str, Any] = {
            "restore": _to_restore(previous, step, plan, session.reading),
            "remember": sorted(step.code.binds) if from_course else None,
            "display": display,
        }
        if step.exercise:
            inputs = self.exercises[step.exercise[0]].hidden_request()
            request |= {"exercise": step.exercise[0], "inputs": base64.b64encode(inputs).decode()}
        else:
            request |= {"code": step.code.text, "file": f"<cell {step.cell}.{step.number}>"}
            self.steps[request["file"]] = step
        kernel = session.kernel = session.kernel or Kernel(self.server, session.files)
        seconds = self.server.options.seconds * (COURSE_PATIENCE if from_course else 1)
        before = kernel.meter.seconds
        try:
            reply = kernel.ask(request, seconds)
            if reply.get("error") == "SystemExit" and step.role != EXTRA:
                raise Stopped("called exit()")
        except Stopped as reason:
            self.stopped[step] = str(reason)
            self.obstacles.append(f"`{step.code.headline}` {reason}.")
            session.close()
            raise
        finally:
            session.seconds_left -= kernel.meter.seconds - before
        if reply.get("status") != "ok":
            if issubclass(error := _error_type(reply), OSError | ImportError | MemoryError):
                self.obstacles.append(f"`{step.code.headline}` raised {error.__name__}.")
            session.abandoned_cell = step.cell if step.role == TEST else None
        return reply


def _to_restore(
    previous: Step | None, step: Step, plan: Plan, reading: Reading
) -> list[str] | None:
    """The names to put back before `step`; None to leave the kernel as it is."""
    if previous and (previous.cell, previous.role) == (step.cell, step.role):
        return None
    if plan.restored is not None:
        return sorted(plan.restored)
    if step.role != TEST:
        return None
    # As written, an answer may rely on its own `max`, unless the test uses that name too.
    test = [other for other in reading.steps if other.cell == step.cell and other.role == TEST]
    used = {name for other in test for name in other.reads | other.code.reads_later}
    helpers = [other for other in reading.steps if not other.by_student and other.code.binds & used]
    return sorted(plan.guarded & used.union(*(helper.code.reads_later for helper in helpers)))


def _may_differ(repaired: Plan, as_written: Plan) -> bool:
    added = set(as_written.preparation) ^ set(repaired.preparation)
    shadowing = (
        (step.code.binds | step.code.changes) & (repaired.restored or set())
        for step in as_written.preparation
        if step.by_student
    )
    return any(shadowing) or any(s.role != ANSWER or not s.code.is_definition for s in added)


def _error_type(reply: dict[str, Any]) -> type:
    found = getattr(builtins, str(reply.get("error")), None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else Exception


def _frames(reply: dict[str, Any]) -> list[tuple[str, int]]:
    try:
        return [(str(file), int(line)) for file, line in reply["frames"]]
    except (KeyError, TypeError, ValueError, OverflowError):
        return []


def _lines(step: Step, line: int) -> list[str]:
    return step.code.text.split("\n")[line - 1 : line]


def _as_outputs(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """In the shape of saved outputs, which are cleaned in the same way before they are shown."""
    shown = reply["shown"] if isinstance(reply.get("shown"), list) else []
    failure = [] if reply.get("status") == "ok" else [{"text": _error_type(reply).__name__}]
    return [{"text": reply.get("printed")}, *({"data": data} for data in shown), *failure]
