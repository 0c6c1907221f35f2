"""What nbgrader_config.py plugs into nbgrader, so that its commands and Formgrader do as we do."""

import fnmatch
from pathlib import Path
from typing import Any, cast

from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook
from nbgrader.converters import NbGraderException
from nbgrader.plugins import ExportPlugin, ExtractorPlugin

from wristlab.grading.assignment import Assignment
from wristlab.grading.batch import Batch, Job
from wristlab.grading.feedback import feedback_page
from wristlab.grading.gradebook import record_masters
from wristlab.grading.late import apply_late_policy
from wristlab.grading.lms import Download
from wristlab.grading.results import FAILED, Result
from wristlab.grading.settings import Course
from wristlab.grading.table import class_rows, write_csv


def _course(plugin: Any) -> Course:
    return Course(plugin.parent.coursedir, plugin.config)


class GradingExporter(Exporter):
    """Takes the whole batch from nbgrader's Autograde, which makes its exporter just before.

    Preprocessors would come too late: by then Autograde has skipped renamed notebooks, given up on
    damaged ones, kept stale marks and copied whatever a student's links point at.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.converter = cast(Any, self.parent)
        self.converter.convert_notebooks = self.grade

    def grade(self) -> None:
        course, failed = _course(self), []

        def report(job: Job, result: Result) -> None:
            failed.extend([job.student] * (result.status == FAILED))
            self.log.info("%s, %s: %s", job.student, job.assignment.name, result.status)
            for line in result.attention:
                self.log.warning("%s: %r", job.student, line)

        try:
            names = fnmatch.filter(course.assignments(), course.folders.assignment_id)
            students = course.folders.student_id
            batch = Batch(course, names or [course.folders.assignment_id], students)
            self.converter.run_pre_convert_hook()
            batch.run(force=self.converter.force, feedback=False, progress=report)
            self.converter.run_post_convert_hook()
        except (ValueError, OSError) as error:
            self.log.error("%s", error)
            raise NbGraderException(str(error)) from error
        for warning in batch.warnings:
            self.log.warning("%s", warning)
        if failed:
            raise NbGraderException(f"The grader failed on {', '.join(failed)}.")


class FeedbackExporter(Exporter):
    """Gives `nbgrader generate_feedback` our page, with the late penalty brought up to date."""

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        course, path, names = _course(self), Path(filename), resources["nbgrader"]
        if (result := Result.read(path.parent)) is None:
            raise ValueError(f"{path.parent} has not been graded by Wristlab. Autograde it again.")
        with course.gradebook() as book:
            work = book.find_submission_notebook(
                names["notebook"], names["assignment"], names["student"]
            )
            apply_late_policy(book, work.assignment, course.config)
            return feedback_page(work, result, path), resources | {"output_extension": ".html"}


def allow_changed_cells(assignment: str, student: str, notebooks: list[str]) -> None:
    """Before `nbgrader generate_assignment`, which runs it in the course's folder.

    That command would fail, and delete the release, over a cell added after grading began.
    """
    course, name = Course.load(Path.cwd()), Path(notebooks[0]).parent.name
    if course.students(name, "autograded"):
        with course.gradebook() as book:
            record_masters(book, Assignment.read(course, name))


class StatusExport(ExportPlugin):
    """Gives `nbgrader export` our CSV, in which work that could not be marked is not a zero."""

    def export(self, gradebook: Gradebook) -> None:
        names = [*map(str, self.assignment)] or [each.name for each in gradebook.assignments]
        wanted = set(map(str, self.student))
        rows = class_rows(_course(self), gradebook, names)
        write_csv(
            [r for r in rows if not wanted or r.student_id in wanted], Path(self.to or "grades.csv")
        )


class LmsExtractor(ExtractorPlugin):
    """Gives `nbgrader zip_collect` a Canvas or Moodle download, sorted by student."""

    def extract(self, archive_path: str, extracted_path: str) -> None:
        course = _course(self)
        with course.gradebook() as book:
            download = Download(Path(archive_path), book.students)
        for student, files in download.submissions():
            course.write(Path(extracted_path, student), files)
        for line in download.warnings:
            self.log.warning("%s", line)
