"""The instructor's commands. Run them in the course's folder, beside nbgrader_config.py."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from wristlab.grading.settings import Course

_FILE = click.Path(dir_okay=False, path_type=Path)
_no_sandbox = click.option(
    "--no-sandbox", is_flag=True, help="Run students' code with all of your own rights."
)


def _course(root: Path = Path()) -> "Course":
    from wristlab.grading.settings import Course

    course = Course.load(root.resolve())
    course.assignments()  # the wrong folder is refused before anything is written in it
    return course


def _grade(
    course: "Course", names: list[str], csv: Path, student: str = "*", force: bool = False
) -> None:
    from tqdm import tqdm

    from wristlab.grading.batch import Batch
    from wristlab.grading.results import FAILED
    from wristlab.grading.table import class_rows, summary, write_csv

    started = time.monotonic()
    if not csv.parent.is_dir():
        raise ValueError(f"There is no folder {csv.parent} for the CSV.")
    if not course.options.sandbox:
        click.echo("The sandbox is off: submissions run with all of your rights.", err=True)
    batch = Batch(course, names, student)
    with tqdm(total=len(batch.jobs), desc="Grading", unit=" submissions", mininterval=0.5) as bar:
        batch.run(force=force, progress=lambda job, result: bar.update())
    with course.gradebook() as book:
        rows = list(class_rows(course, book, names))
    write_csv(rows, csv)
    ran, seconds = len(batch.jobs) - batch.unchanged, time.monotonic() - started
    for line in filter(None, [course.options.caveat, *summary(rows), *batch.warnings]):
        click.echo(line)
    click.echo(f"Ran {ran} submissions in {seconds:.0f} s; {batch.unchanged} were unchanged.")
    click.echo(f"Marks: {csv}. Feedback: {course.folder('feedback')}.")
    if failed := sum(row.status == FAILED for row in rows):
        raise ValueError(f"The grader failed on {failed} submissions, which have no mark.")


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--csv", type=_FILE, default="grades.csv", show_default=True, help="Marks go here.")
@click.option("--student", default="*", help="Grade only this student (or pattern of ids).")
@click.option("--force", is_flag=True, help="Run unchanged submissions again too.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="Submissions at once [one a core].")
@_no_sandbox
def grade(
    assignments: tuple[str, ...],
    csv: Path,
    student: str,
    force: bool,
    jobs: int | None,
    no_sandbox: bool,
) -> None:
    """Grade submitted/ into the gradebook, feedback/ and a CSV."""
    course = _course()
    course.options.jobs = jobs or course.options.jobs
    course.options.sandbox &= not no_sandbox
    # A shell completes a chapter's name as source/05_hmm/.
    names = [Path(name).name for name in assignments] or course.assignments()
    _grade(course, names, csv, student, force)


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("-o", "--output", type=_FILE, default="report.html", show_default=True)
def report(assignments: tuple[str, ...], output: Path) -> None:
    """Write one page on the class's scores and misunderstandings."""
    from wristlab.grading.report import write_report

    course = _course()
    names = [course.require(Path(name).name) for name in assignments] or course.assignments()
    write_report(course, names, output)
    click.echo(f"Report: {output}")


@click.command("import-roster")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_roster(file: Path) -> None:
    """Add the students in a CSV file to the gradebook."""
    from wristlab.grading import roster

    click.echo(f"Added or updated {roster.import_roster(_course(), file)} students.")


@click.command("import-zip")
@click.argument("assignment")
@click.argument("download", type=click.Path(exists=True, path_type=Path))
def import_zip(assignment: str, download: Path) -> None:
    """Sort a Canvas or Moodle download into submitted/."""
    from wristlab.grading.lms import import_download

    for line in import_download(_course(), assignment, download):
        click.echo(line)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="demo")
@click.option("--chapter", default="05_hmm", show_default=True)
@click.option("--students", type=click.IntRange(1, 999), default=30, show_default=True)
@_no_sandbox
def demo(folder: Path, chapter: str, students: int, no_sandbox: bool) -> None:
    """Make a synthetic class in FOLDER, grade it and write its report."""
    from wristlab.grading import synthetic
    from wristlab.grading.report import write_report

    checkout = Path(__file__).parents[2]
    original = _course(
        checkout if not Path("source").is_dir() and (checkout / "source").is_dir() else Path()
    )
    course = synthetic.copy_course(original, [chapter], folder)
    course.options.sandbox &= not no_sandbox
    ids = [f"synthetic_{number:03}" for number in range(1, students + 1)]
    synthetic.write_class(course, chapter, ids, accidents=True)
    _grade(course, [chapter], folder / "grades.csv")
    write_report(course, [chapter], folder / "report.html")
    click.echo(f"Report: {folder / 'report.html'}")


COMMANDS = [grade, report, import_roster, import_zip, demo]
