"""Turn a kernel's replies to a rebuilt notebook's tests into marks."""

import math
import re
import threading
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import is_grade

from wristlab.checks.judging import NOT_ATTEMPTED, RIGHT, WRONG
from wristlab.grading.assignment import Assignment, digest
from wristlab.grading.plan import Plan, Reading, Step
from wristlab.grading.rebuild import ANSWER, TEST, Rebuilt
from wristlab.grading.results import GRADED, STOPPED, TO_MARK, CellResult, NotebookResult
from wristlab.grading.session import Session, error_type
from wristlab.grading.statements import parse
from wristlab.grading.supervisor import KernelServer, Stopped
from wristlab.publishing.masters import grade_id

_HEADING = re.compile(r"^#+ (.*?)\s*$", re.MULTILINE)
# Errors of code that may well have worked on the student's own computer.
_NOT_HERE = re.compile(r"ModuleNotFoundError|PermissionError|FileNotFoundError")
_DECLARATIONS = threading.Lock()  # marking redirects this process's output while it runs

Replies = dict[Step, dict[str, Any]]


class Marker:
    """Marks one notebook. It leaves `notes` for the student and `attention` for the teacher."""

    def __init__(
        self,
        server: KernelServer,
        assignment: Assignment,
        notebook: Rebuilt,
        own_files: dict[str, bytes],
    ) -> None:
        self.notebook, self.exercises, self.own_files = notebook, assignment.exercises, own_files
        self.repaired, self.as_written = (
            Session(server, Reading(notebook, self.exercises, as_written), self.exercises, files)
            for as_written, files in [
                (False, assignment.files),
                (True, own_files | assignment.files),
            ]
        )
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
                if cell.role == TEST:
                    result.cells[name] = self._mark_test(at, cell.index)
                elif cell.role == ANSWER and cell.index not in self.notebook.attempted:
                    result.unanswered.append(name)
                    if is_grade(original):
                        result.cells[name] = CellResult(0, NOT_ATTEMPTED)
                elif cell.role == ANSWER and cell.own:
                    if cell.own.cell_type == "code" and parse(cell.own.source) is None:
                        self.notes.append(f"The cell `{name}` is not valid Python, so did not run.")
                    if is_grade(original):
                        result.cells[name] = self._await_marker(at, cell.own)
                elif original.cell_type == "markdown":
                    heading = [heading, *_HEADING.findall(original.source)][-1]
                if found := result.cells.get(name):
                    declared = self.exercises.get(found.exercise or "")
                    found.section = declared.section if declared else heading
        finally:
            self.repaired.close()
            self.as_written.close()
        for step, reason in (self.repaired.stopped | self.as_written.stopped).items():
            if step.role != TEST:
                self.notes.append(f"`{step.code.headline}` {reason}, and was left out.")
        return result

    @property
    def obstacles(self) -> list[str]:
        """The failures that the sandbox or its limits may have caused."""
        errors = {
            step: f"raised {error.__name__}"
            for step, error in self.repaired.errors.items()
            if issubclass(error, OSError | ImportError | MemoryError)
        }
        causes = errors | self.repaired.stopped
        return [f"`{step.code.headline}` {cause}." for step, cause in causes.items()]

    def _mark_test(self, at: int, index: int) -> CellResult:
        """The better of the two readings' marks. The second runs only if it could differ."""
        plan = self.repaired.reading.plan(at)
        result = self._attempt(self.repaired, plan, index)
        if result.status != RIGHT:
            second = self.as_written.reading.plan(at)
            if self.own_files or _may_differ(plan, second):
                self.as_written.stopped |= self.repaired.stopped
                other = self._attempt(self.as_written, second, index)
                result = max(result, other, key=lambda attempt: attempt.score or 0)
        if result.status != RIGHT:
            self._follow_up(result, plan, str(grade_id(self.notebook.master.released.cells[index])))
        own = [step.code.form.encode() for step in plan.preparation if step.by_student]
        result.answer_digest = digest(*own)
        return result

    def _attempt(self, session: Session, plan: Plan, index: int) -> CellResult:
        test = self.notebook.master.unsolved.cells[index]
        declared = {step: step.exercise for step in plan.target if step.exercise}
        exercise = next((name for name, _ in declared.values()), None)
        try:
            replies = session.carry_out(plan)
        except Stopped as reason:
            return CellResult(0, STOPPED, f"Your code {reason}.", exercise=exercise)
        for step, reply in replies.items():
            if reply.get("status") != "ok":
                visible = parse(self.notebook.master.released.cells[index].source) or ()
                result = _explain(session, step, reply, step.code.form in {c.form for c in visible})
                result.exercise = exercise
                return result
        if declared:
            return self._mark_outputs(declared, replies, test.metadata.nbgrader.points)
        return self._partial_credit(replies[plan.target[-1]] if replies else {}, test)

    def _mark_outputs(
        self, declared: dict[Step, tuple[str, float]], replies: Replies, points: float
    ) -> CellResult:
        """The cell's points are shared as its `check.hidden` calls ask; the worst is explained."""
        with _DECLARATIONS:
            marks = [
                (self.exercises[name].mark(replies[step].get("outputs", "")), name, weight or 1)
                for step, (name, weight) in declared.items()
            ]
        share = sum(mark.fraction * weight for mark, _, weight in marks) / sum(m[2] for m in marks)
        worst, name, _ = min(marks, key=lambda marked: marked[0].fraction)
        failed = list(worst.failed_skills) if worst.status == WRONG else []
        return CellResult(
            share * points,
            worst.status,
            worst.diagnosis,
            worst.example,
            failed,
            name,
            worst.mistake,
        )

    def _partial_credit(self, reply: dict[str, Any], test: NotebookNode) -> CellResult:
        """As in nbgrader, a test whose last expression is a number earns that many points."""
        number, points = reply.get("number"), float(test.metadata.nbgrader.points)
        if not isinstance(number, float) or re.sub("#.*", "", test.source).rstrip().endswith(";"):
            return CellResult(points, RIGHT)
        if not 0 <= number <= points:
            self.attention.append(f"{grade_id(test)} gave {number:g} points of {points:g}.")
        if number >= points:
            return CellResult(points, RIGHT)
        score = 0 if math.isnan(number) else max(number, 0)
        return CellResult(score, WRONG, "Your answer passed only part of this test.")

    def _follow_up(self, result: CellResult, plan: Plan, test: str) -> None:
        """Where marks were lost to something other than a wrong answer, say so."""
        stops = [self.repaired.stopped[s] for s in plan.preparation if s in self.repaired.stopped]
        errors = [self.repaired.errors[s] for s in plan.preparation if s in self.repaired.errors]
        released, name = self.notebook.master.released.cells, result.exercise
        if name and result.status == NOT_ATTEMPTED:
            if stops:
                result.status, result.diagnosis = STOPPED, f"Your code {stops[-1]}."
            elif name in {grade_id(released[index]) for index in self.notebook.attempted}:
                result.diagnosis = (
                    f"Your cell does not define `{name}`, or that still raises NotImplementedError."
                )
        if result.status == STOPPED:
            self.attention.append(f"{name or test}: the{result.diagnosis.removeprefix('Your')}")
        elif error := _NOT_HERE.search(f"{result.diagnosis} {errors}"):
            self.attention.append(f"{name or test}: {error[0]}, perhaps only in the sandbox.")
        if len({s.code.form for s in self.repaired.reading.steps if name in s.code.binds}) > 1:
            text = f"`{name}` is defined more than once. The last above its test was marked."
            self.notes.append(text)
            self.attention.append(text)

    def _await_marker(self, at: int, answer: NotebookNode) -> CellResult:
        """An answer that a person marks. Code is run, so that they see its true outputs."""
        if answer.cell_type == "code":
            self.as_written.stopped |= self.repaired.stopped
            try:
                replies = self.as_written.carry_out(self.as_written.reading.plan(at), display=True)
                answer.outputs = [each for reply in replies.values() for each in _outputs(reply)]
            except Stopped as reason:
                answer.outputs = [{"text": f"The code {reason}."}]
        return CellResult(None, TO_MARK, answer_digest=digest(answer.source.strip().encode()))


def _may_differ(repaired: Plan, as_written: Plan) -> bool:
    added = set(as_written.preparation) ^ set(repaired.preparation)
    shadowing = (
        (step.code.binds | step.code.changes) & (repaired.restored or set())
        for step in as_written.preparation
        if step.by_student
    )
    return any(shadowing) or any(s.role != ANSWER or not s.code.is_definition for s in added)


def _explain(session: Session, step: Step, reply: dict[str, Any], visible: bool) -> CellResult:
    """Why a test failed, in our words only: a kernel could put hidden code into any message."""
    error = error_type(reply)
    if error is NotImplementedError:
        return CellResult(0, NOT_ATTEMPTED)
    verb = "failed" if error is AssertionError else f"stopped with {error.__name__}"
    words = [f"A {'visible' if visible else 'hidden'} test {verb}."]
    example = [step.code.text] if visible else []
    try:
        file, line = [frame for frame in reply["frames"] if frame[0] in session.by_file][-1]
        where, line = session.by_file[file], int(line)
        if where.by_student:
            example.append("at your line: " + where.code.text.split("\n")[line - 1].strip())
        elif error is AssertionError:
            words += [text for first, last, text in where.code.messages if first <= line <= last]
    except (LookupError, TypeError, ValueError, OverflowError):
        pass  # the traceback is the kernel's word, and may be nonsense
    return CellResult(0, WRONG, " ".join(words), "\n".join(example))


def _outputs(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """In the shape of saved outputs, which are cleaned in the same way before they are shown."""
    shown = reply["shown"] if isinstance(reply.get("shown"), list) else []
    failure = [] if reply.get("status") == "ok" else [{"text": error_type(reply).__name__}]
    printed = [{"text": reply["printed"]}] if reply.get("printed") else []
    return [*printed, *({"data": data} for data in shown), *failure]
