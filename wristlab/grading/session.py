"""Carry out plans in a kernel, and start again without whatever hangs or kills it."""

import base64
import builtins
from typing import Any

from wristlab.checks.declarations import Exercise
from wristlab.grading.plan import Plan, Reading, Step
from wristlab.grading.rebuild import ANSWER, EXTRA, LESSON, LOCKED, TEST
from wristlab.grading.supervisor import Kernel, KernelServer, Stopped

COURSE_PATIENCE = 4  # the course's own statements may take this many times the limit


class Session:
    """One reading's kernel, kept for as long as each plan begins with what it has already run."""

    def __init__(
        self,
        server: KernelServer,
        reading: Reading,
        exercises: dict[str, Exercise],
        files: dict[str, bytes],
    ) -> None:
        self.server, self.reading, self.exercises, self.files = server, reading, exercises, files
        tests = sum(cell.role == TEST for cell in reading.notebook.cells)
        self.seconds_left = server.options.seconds * (10 + 2 * tests)
        self.stopped: dict[Step, str] = {}
        self.errors: dict[Step, type] = {}
        self.by_file: dict[str, Step] = {}  # the name by which a traceback knows each step
        self._kernel: Kernel | None = None
        self._done: list[Step] = []
        self._failed_test: int | None = None

    def close(self) -> None:
        kernel, self._kernel, self._done, self._failed_test = self._kernel, None, [], None
        if kernel:
            kernel.close()

    def carry_out(self, plan: Plan, display: bool = False) -> dict[Step, dict[str, Any]]:
        """The reply to each of the target's steps that ran. Raises Stopped."""
        for step in plan.target:
            if step in self.stopped:
                raise Stopped(self.stopped[step])
        self._prepare(plan)
        replies = {step: self._run(step, plan, display) for step in plan.target}
        return {step: reply for step, reply in replies.items() if reply is not None}

    def _prepare(self, plan: Plan) -> None:
        while True:
            steps = self._without_stopped(plan.preparation)
            if self._done != steps[: len(self._done)]:
                self.close()
            try:
                for step in steps[len(self._done) :]:
                    self._run(step, plan)
                return
            except Stopped:
                if self.seconds_left <= 0:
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

    def _run(self, step: Step, plan: Plan, display: bool = False) -> dict[str, Any] | None:
        """None for what follows a failure in a test. Elsewhere an error ends only its statement."""
        if self.seconds_left <= 0:
            raise Stopped("used up the time allowed for the whole notebook")
        from_course = step.role in (LESSON, LOCKED)
        request: dict[str, Any] = {
            "restore": self._to_restore(step, plan),
            "remember": sorted(step.code.binds) if from_course else None,
            "display": display,
        }
        if step.exercise:
            inputs = self.exercises[step.exercise[0]].hidden_request()
            request |= {"exercise": step.exercise[0], "inputs": base64.b64encode(inputs).decode()}
        else:
            request |= {"code": step.code.text, "file": f"<cell {step.cell}.{step.number}>"}
            self.by_file[request["file"]] = step
            self._done.append(step)
        if step.role == TEST and step.cell == self._failed_test:
            return None
        kernel = self._kernel = self._kernel or Kernel(self.server, self.files)
        seconds = self.server.options.seconds * (COURSE_PATIENCE if from_course else 1)
        before = kernel.meter.seconds
        try:
            reply = kernel.ask(request, seconds)
            if reply.get("error") == "SystemExit" and step.role != EXTRA:
                raise Stopped("called exit()")
        except Stopped as reason:
            self.stopped[step] = str(reason)
            self.close()
            raise
        finally:
            self.seconds_left -= kernel.meter.seconds - before
        if reply.get("status") != "ok":
            self.errors[step] = error_type(reply)
            self._failed_test = step.cell if step.role == TEST else None
        return reply

    def _to_restore(self, step: Step, plan: Plan) -> list[str] | None:
        """The names to put back before `step`; None to leave the kernel as it is."""
        if self._done and (self._done[-1].cell, self._done[-1].role) == (step.cell, step.role):
            return None
        if plan.restored is not None:
            return sorted(plan.restored)
        if step.role != TEST:
            return None
        # As written, an answer may rely on its own `max`, unless the test uses that name too.
        given = [other for other in self.reading.steps if not other.by_student]
        test = [other for other in given if other.cell == step.cell]
        used = {name for other in test for name in other.reads | other.code.reads_later}
        helpers = [other.code.reads_later for other in given if other.code.binds & used]
        return sorted(self.reading.guarded & used.union(*helpers))


def error_type(reply: dict[str, Any]) -> type:
    """A built-in exception, since any other name could carry a message out of the kernel."""
    found = getattr(builtins, str(reply.get("error")), None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else Exception
