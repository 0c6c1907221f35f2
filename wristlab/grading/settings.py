"""A course's folders and grading options, as its nbgrader_config.py sets them."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from sysconfig import get_path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DatabaseError
from traitlets import Bool, Float, Integer, List, Unicode
from traitlets.config import Config, Configurable


class Grading(Configurable):
    """The options under `c.Grading`. docs/sandbox.md explains the limits."""

    sandbox = Bool(True, help="Confine students' code.").tag(config=True)
    readable = List(Unicode(), help="More folders that it may read.").tag(config=True)
    seconds = Float(30, min=0.1, help="CPU or idle time for one statement.").tag(config=True)
    memory_mb = Integer(1500, min=1, help="Memory, beyond the libraries'.").tag(config=True)
    disk_mb = Integer(500, min=1, help="Space in the scratch folder.").tag(config=True)
    processes = Integer(32, min=1, help="Processes at once.").tag(config=True)
    jobs = Integer(0, min=0, help="Submissions at once; 0 is one a core.").tag(config=True)
    caveat = Unicode(help="A sentence to show with the class's scores.").tag(config=True)

    def limits(self) -> dict[str, Any]:
        """The options that can change a mark."""
        names = ("sandbox", "readable", "seconds", "memory_mb", "disk_mb", "processes")
        return {name: getattr(self, name) for name in names}


class Course:
    def __init__(self, folders: CourseDirectory, config: Config) -> None:
        self.folders, self.config = folders, config
        self.root = Path(folders.root)
        self.options = Grading(config=config)

    @classmethod
    def load(cls, root: Path) -> "Course":
        """The course in `root`, configured as `nbgrader` run in that folder would be."""
        from nbgrader.apps.baseapp import NbGrader

        app = NbGrader(log_level=logging.ERROR, raise_config_file_errors=True)
        try:
            with chdir(root):
                app.load_config_file(suppress_errors=False)
        except Exception as error:
            raise ValueError(f"nbgrader_config.py cannot be read: {error!r}") from error
        app.config.CourseDirectory.setdefault("root", str(root.resolve()))
        return cls(CourseDirectory(config=app.config), app.config)

    def folder(self, step: str, assignment: str = ".", student: str = ".") -> Path:
        """`step` is source, release, submitted, autograded or feedback."""
        name = getattr(self.folders, f"{step}_directory")
        return Path(self.folders.format_path(name, student, assignment))

    def assignments(self) -> list[str]:
        """Those that have a master."""
        masters = self.folder("source").glob("[!.]*/*.ipynb")
        if names := sorted({path.parent.name for path in masters}):
            return names
        raise ValueError(f"No masters in {self.folder('source')}. Run this in the course's folder.")

    def require(self, assignment: str) -> str:
        if assignment not in (known := self.assignments()):
            raise ValueError(f"No master named {assignment!r}. There are: {', '.join(known)}.")
        return assignment

    def students(self, assignment: str, step: str = "submitted") -> list[str]:
        """Those who have a folder for `assignment`."""
        before, after = str(self.folder(step, assignment, "\0")).split("\0")
        names = sorted(path.name for path in Path(before).glob("[!.]*"))
        return [name for name in names if Path(before + name + after).is_dir()]

    def private(self) -> list[str]:
        """What the sandbox must not show, even if it lies inside Python's own folders."""
        steps = ("source", "solution", "submitted", "autograded", "feedback")
        paths = [self.root, Path.home(), *(self.folder(step) for step in steps)]
        database = self.folders.db_url.removeprefix("sqlite:///")
        return [*map(str, paths), database, self.config.Exchange.get("root", database)]

    def write(self, folder: Path, files: dict[str, bytes]) -> None:
        """Write `files` in order. In a course shared by a group, its members may write them too."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).unlink(missing_ok=True)  # nbgrader leaves its files read-only
            (folder / name).write_bytes(content)
        if self.folders.groupshared:
            for path in [*folder.parents[:2], folder, *folder.iterdir()]:
                with suppress(PermissionError):
                    path.chmod(0o2770 if path.is_dir() else 0o664)

    @contextmanager
    def gradebook(self) -> Iterator[Gradebook]:
        # nbgrader makes a new gradebook by running `alembic`, which it seeks only on PATH.
        if not shutil.which("alembic"):
            os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), get_path("scripts")])
        try:
            with Gradebook(self.folders.db_url, self.folders.course_id or "default_course") as book:
                yield book
        except DatabaseError as error:
            raise OSError(f"The gradebook {self.folders.db_url} failed: {error.orig}") from error
