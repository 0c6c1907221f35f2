"""Grade many submissions: kernels side by side, and one writer of the gradebook and the folders."""

import fnmatch
import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime

import joblib
from filelock import FileLock
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.utils import parse_utc

from wristlab.checks.judging import RIGHT
from wristlab.grading import gradebook
from wristlab.grading.assignment import Assignment, digest, is_test
from wristlab.grading.display import autograded_notebook, placeholder_notebook
from wristlab.grading.feedback import write_feedback
from wristlab.grading.late import apply_late_policy
from wristlab.grading.marking import Marker
from wristlab.grading.rebuild import rebuild
from wristlab.grading.results import FAILED, REASONS, RESULT_FILE, NotebookResult, Result
from wristlab.grading.settings import Course
from wristlab.grading.submission import Submission, as_submitted
from wristlab.grading.supervisor import KernelServer
from wristlab.publishing.masters import grade_id

BAD_TIMESTAMP = "timestamp.txt cannot be read, so the work was not counted as late."


@dataclass(frozen=True)
class Job:
    assignment: Assignment
    student: str


@dataclass
class Outcome:
    result: Result
    notebooks: dict[str, NotebookNode] | None  # None if the stored ones still stand
    exchange: dict[str, bytes]


class Batch:
    """The work of one run: `assignments`, from the students whose ids match a pattern."""

    def __init__(self, course: Course, assignments: list[str], students: str = "*") -> None:
        self.course = course
        self.jobs = [job for name in assignments for job in self._jobs(name, students)]
        self.jobs.sort(key=lambda job: job.student)  # spreads out a chapter that needs much memory
        if not self.jobs:
            whose = "" if students == "*" else f" from {students}"
            raise ValueError(
                f"Nothing to grade{whose}: work belongs in "
                f"{course.folder('submitted', assignments[0], 'STUDENT')} and the like."
            )
        self.warnings: list[str] = []
        self.unchanged = 0

    def _jobs(self, name: str, pattern: str) -> list[Job]:
        """Those graded before are included, so that work since removed loses its old mark."""
        if not (submitted := self.course.students(self.course.require(name))):
            return []
        everyone = {*submitted, *self.course.students(name, "autograded")}
        chosen = {pattern} if pattern in everyone else set(fnmatch.filter(everyone, pattern))
        chosen -= set(self.course.folders.student_id_exclude.split(","))
        assignment = Assignment.read(self.course, name)
        return [Job(assignment, student) for student in sorted(chosen)]

    def run(
        self,
        force: bool = False,
        feedback: bool = True,
        progress: Callable[[Job, Result], object] | None = None,
    ) -> None:
        """Each submission is saved as it finishes, so an interrupted run resumes where it was."""
        self.course.folder("autograded").mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(FileLock(self.course.folder("autograded") / ".lock"))
            book = stack.enter_context(self.course.gradebook())

            def save(job: Job, outcome: Outcome) -> None:
                self._save(book, job, outcome, feedback)
                if progress:
                    progress(job, outcome.result)

            for assignment in dict.fromkeys(job.assignment for job in self.jobs):
                gradebook.record_masters(book, assignment)
            waiting = []
            for job in self.jobs:
                if not force and (outcome := self._stored(job)):
                    self.unchanged += 1
                    save(job, outcome)
                else:
                    waiting.append(job)
            if not waiting:
                return
            assignments = list(dict.fromkeys(job.assignment for job in waiting))
            workers = self.course.options.jobs or joblib.cpu_count()
            pool = stack.enter_context(ThreadPoolExecutor(workers))
            server = KernelServer(self.course, [line for a in assignments for line in a.imports])
            stack.callback(server.close)  # first, so that the pool's threads have nothing to await
            for found in pool.map(lambda each: _try_model_answers(server, each), assignments):
                self.warnings += found
            started = ((pool.submit(self._grade, server, job), job) for job in waiting)
            for job, outcome in _as_completed(started, 2 * workers):
                save(job, outcome)

    def _stored(self, job: Job) -> Outcome | None:
        """The last result, if neither the submission nor the assignment has changed since."""
        folder = self.course.folder("autograded", job.assignment.name, job.student)
        result = Result.read(folder)
        if result is None or result.status == FAILED:
            return None
        try:
            submission = Submission.read(self.course, job.assignment.name, job.student)
        except OSError:
            return None
        complete = all((folder / f"{name}.ipynb").is_file() for name in result.notebooks)
        if complete and result.fingerprint == _fingerprint(job, submission):
            return Outcome(result, None, submission.exchange)
        return None

    def _grade(self, server: KernelServer, job: Job) -> Outcome:
        assignment, submission = job.assignment, Submission()
        result, notebooks = Result("", {}), {}
        try:
            submission = Submission.read(self.course, assignment.name, job.student)
            result.fingerprint = _fingerprint(job, submission)
            editable = self.course.config.Autograde.get("exclude_overwriting", {})
            replaced = submission.files.keys() & editable.get(assignment.name, [])
            files = assignment.files | {name: submission.files[name] for name in replaced}
            assignment = replace(assignment, files=files)
            found = submission.notebooks(assignment, result)
            own_files = submission.own_files(assignment, result)
            for name, notebook in found.items():
                if isinstance(notebook, str):
                    result.notebooks[name] = NotebookResult(notebook)
                    continue
                marker = Marker(server, assignment, notebook, own_files)
                result.notebooks[name] = marker.mark()
                result.notes += notebook.notes + marker.notes
                result.attention += marker.attention
                notebooks[name] = autograded_notebook(
                    notebook, result.notebooks[name], result.notes
                )
        except Exception as error:  # one submission never stops the batch
            failed = {master.name: NotebookResult(FAILED) for master in assignment.notebooks}
            result, notebooks = Result("", failed, attention=[repr(error)]), {}
        for master in assignment.notebooks:
            if master.name not in notebooks:
                reason = REASONS[result.notebooks[master.name].status]
                notebooks[master.name] = placeholder_notebook(master.released, reason)
        return Outcome(result, notebooks, submission.exchange)

    def _save(self, book: Gradebook, job: Job, outcome: Outcome, feedback: bool) -> None:
        """The result file goes last: until it is there, the submission counts as not yet graded."""
        name, result = job.assignment.name, outcome.result
        folder = self.course.folder("autograded", name, job.student)
        result.attention = [line for line in result.attention if line != BAD_TIMESTAMP]
        try:
            timestamp = _timestamp(outcome.exchange)
        except (ValueError, OverflowError):
            timestamp = None
            del outcome.exchange["timestamp.txt"]  # nbgrader would stop at it
            result.attention.append(BAD_TIMESTAMP)
        previous = Result.read(folder)
        submission = gradebook.record_result(book, name, job.student, timestamp, result, previous)
        apply_late_policy(book, submission, self.course.config)
        if outcome.notebooks is not None and folder.exists():
            (folder / RESULT_FILE).unlink(missing_ok=True)
            shutil.rmtree(folder)
        contents = {
            f"{key}.ipynb": json.dumps(nb, indent=1).encode()
            for key, nb in (outcome.notebooks or {}).items()
        }
        result_file = {RESULT_FILE: result.to_json().encode()}
        self.course.write(folder, contents | outcome.exchange | result_file)
        if feedback:
            write_feedback(self.course, submission, result, outcome.exchange)


def _fingerprint(job: Job, submission: Submission) -> str:
    return digest(job.assignment.fingerprint.encode(), submission.fingerprint.encode())


def _timestamp(exchange: dict[str, bytes]) -> datetime | None:
    text = exchange.get("timestamp.txt", b"")[:100].decode("utf-8-sig").strip()
    # After a space, nbgrader would read the offset +0100 as 100 seconds.
    return parse_utc(re.sub(r" (?=[+-]\d\d:?\d\d$)", "", text) or None)


def _as_completed(
    started: Iterable[tuple[Future, Job]], most: int
) -> Iterator[tuple[Job, Outcome]]:
    """Keeps only `most` jobs under way, so that memory does not grow with the class."""
    queue = iter(started)
    running = dict(itertools.islice(queue, most))
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()
            running.update(itertools.islice(queue, 1))


def _try_model_answers(server: KernelServer, assignment: Assignment) -> list[str]:
    """Mark the master itself, so that a fault on our side is never charged to a student."""
    warnings = []
    for master in assignment.notebooks:
        marker = Marker(server, assignment, rebuild(master, as_submitted(master.solved.cells)), {})
        marks = marker.mark().cells
        tests = [str(grade_id(cell)) for cell in master.released.cells if is_test(cell)]
        short = [name for name in tests if marks[name].status != RIGHT]
        if not short:
            continue
        problem = f"The model answers of {master.name} lose marks on {', '.join(short)}."
        if obstacles := marker.obstacles:
            raise ValueError(
                f"{problem} {obstacles[0]} Nothing was graded. If they need a folder or more room, "
                "set c.Grading.readable or a limit in nbgrader_config.py (see docs/sandbox.md)."
            )
        warnings.append(f"{problem} Check those tests.")
    return warnings
