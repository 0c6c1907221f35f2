"""Time `wristlab grade` beside stock `nbgrader autograde`, and compare their marks.

    python benchmarks/grading.py --submissions 200 --stock 14

The submissions are synthetic, distinct and undamaged, and spread evenly over the real chapters.
Stock nbgrader is slow, so it grades only some of them, one process a core, each with a gradebook
of its own. Its data is prepared beforehand and its cells have no time limit.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from wristlab.grading.settings import Course
from wristlab.grading.synthetic import copy_course, write_class

ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    # One process a core means one core a process.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1"),
}
Work = dict[str, list[str]]  # chapter -> students


def make_class(original: Course, work: Work, folder: Path) -> Course:
    course = copy_course(original, list(work), folder)
    for chapter, students in work.items():
        write_class(course, chapter, students)
    return course


def marks(course: Course) -> dict[tuple[str, str, str], float | None]:
    with course.gradebook() as book:
        return {
            (submission.student_id, work.name, grade.name): grade.auto_score
            and round(grade.auto_score, 6)
            for assignment in book.assignments
            for submission in assignment.submissions
            for work in submission.notebooks
            for grade in work.grades
        }


def run(course: Course, *command: str) -> None:
    subprocess.run(command, cwd=course.root, env=ENVIRONMENT, check=True, capture_output=True)


def time_ours(course: Course) -> tuple[float, list[float]]:
    """Seconds, and the memory of all its processes (MB, shared pages once) at each sample."""
    started, memory = time.perf_counter(), []
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(["wristlab", "grade"], cwd=course.root, env=ENVIRONMENT, **quiet)
    while process.poll() is None:
        memory.append(0.0)
        with suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.Error):
                    memory[-1] += member.memory_full_info().pss / 2**20
        with suppress(psutil.TimeoutExpired):
            if process.wait(1):
                raise SystemExit("wristlab grade failed.")
    return time.perf_counter() - started, memory


def time_stock(original: Course, work: Work, folder: Path, cores: int) -> tuple[float, dict]:
    """Seconds if the cores were evenly loaded, and the marks."""

    def stock_course(share: Work, name: str) -> Course:
        course = make_class(original, {k: v for k, v in share.items() if v}, folder / name)
        (course.root / "nbgrader_config.py").write_text(
            "c.Execute.timeout = None\n", encoding="utf-8"
        )
        run(course, "nbgrader", "generate_assignment", "*", "--force")
        return course

    def autograde(course: Course) -> float:
        started = time.perf_counter()
        run(course, "nbgrader", "autograde", "*")
        return time.perf_counter() - started

    autograde(stock_course({name: ["warm_up"] for name in work}, "warm_up"))  # prepares the data
    shares = [{name: ids[core::cores] for name, ids in work.items()} for core in range(cores)]
    courses = [stock_course(share, str(core)) for core, share in enumerate(shares)]
    with ThreadPoolExecutor(cores) as pool:
        seconds = sum(pool.map(autograde, courses)) / cores
    return seconds, {key: mark for course in courses for key, mark in marks(course).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=200)
    parser.add_argument("--stock", type=int, default=14, help="how many of them stock grades")
    parser.add_argument("--chapters", nargs="*")
    options = parser.parse_args()
    original, cores = Course.load(Path(__file__).parents[1]), joblib.cpu_count()
    chapters = options.chapters or original.assignments()

    def first(count: int) -> Work:
        order = list(enumerate(itertools.islice(itertools.cycle(chapters), count)))
        return {name: [f"student_{n:03}" for n, c in order if c == name] for _, name in order}

    with tempfile.TemporaryDirectory() as scratch:
        course = make_class(original, first(options.submissions), Path(scratch, "ours"))
        seconds, memory = time_ours(course)
        rate, ours = 60 * options.submissions / seconds, marks(course)
        print(f"{len(chapters)} chapters, {cores} cores")
        print(f"wristlab grade: {options.submissions} in {seconds:.1f} s, {rate:.1f} a minute")
        fifths = [memory[len(memory) * k // 5 : len(memory) * (k + 1) // 5] for k in range(5)]
        print("  peak MB in each fifth of the run:", *(round(max(f, default=0)) for f in fifths))
        print(f"  again, with nothing changed: {time_ours(course)[0]:.1f} s", flush=True)
        if count := min(options.stock, options.submissions):
            work = first(count)
            cores = min(cores, max(map(len, work.values())))
            seconds, theirs = time_stock(original, work, Path(scratch, "stock"), cores)
            stock_rate = 60 * count / seconds
            print(
                f"stock, {cores} processes: {count} in {seconds:.1f} s, {stock_rate:.1f} a minute"
            )
            print(f"ratio: {rate / stock_rate:.1f}x")
            different = {
                key: (ours[key], mark) for key, mark in theirs.items() if ours[key] != mark
            }
            print(f"marks that differ: {len(different)} of {len(theirs)}", different or "")


if __name__ == "__main__":
    main()
