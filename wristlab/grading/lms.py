"""Sort a Canvas or Moodle download of submissions into nbgrader's `submitted/` folders."""

import io
import itertools
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from nbgrader.api import Student

from wristlab.grading.settings import Course
from wristlab.grading.submission import EXCHANGE_FILES, MOST_BYTES, MOST_FILES, Submission

_MOODLE = re.compile(
    r"(?:^|/)(?P<name>[^/]*?)_(?P<number>\d+)_assignsubmission_[a-z]+_?/?(?P<file>.+)"
)
_CANVAS = re.compile(
    r"(?:^|/)(?P<name>[^/]*?)(?P<late>_(?i:late))?_(?P<number>\d+)_\d+_(?P<file>[^/]+)$"
)
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)

Entry = tuple[str, int, Callable[[], bytes]]  # a file's path, its size, and how to read it


@dataclass(frozen=True)
class Sender:
    name: str
    number: str  # Canvas: the user's id. Moodle: a number that changes with each assignment.


class Download:
    """A zip, a folder that was unpacked from one, or a folder of such zips."""

    def __init__(self, path: Path, roster: list[Student]) -> None:
        self.warnings: list[str] = []
        self._entries: dict[Sender, list[Entry]] = defaultdict(list)
        late = set()
        for name, size, read in _entries(path):
            if match := _MOODLE.search(name) or _CANVAS.search(name):
                sender = Sender(match["name"], match["number"])
                self._entries[sender].append((match["file"], size, read))
                late |= {sender} if match.groupdict().get("late") else set()
            else:
                self.warnings.append(f"Skipped {name!r}: its name does not say whose it is.")
        if not self._entries:
            raise ValueError(
                f"{path} holds no file named as Canvas (name_123_456_file.ipynb) or Moodle "
                "(Name_123_assignsubmission_file/file.ipynb) names them."
            )
        self._ids = {sender: self._identify(sender, roster) for sender in self._entries}
        if late:
            self.warnings.append(
                f"Canvas marks {', '.join(sorted(self._ids[sender] for sender in late))} as late, "
                "but gives no time. No penalty applies unless you add a timestamp.txt."
            )

    def _identify(self, sender: Sender, roster: list[Student]) -> str:
        """By the LMS's number, or else by a name that only one person has. Never by a guess."""
        found = [student for student in roster if student.lms_user_id == sender.number]
        name = _letters(sender.name)
        unique = sum(_letters(other.name) == name for other in self._entries) == 1
        if not found and unique:
            found = [student for student in roster if name in _spellings(student)]
        if len(found) == 1:
            return found[0].id
        plain = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", sender.name)).strip("_").lower()
        made = plain[:80] if unique and plain and not found else f"{plain[:80]}_{sender.number}"
        if roster and made not in {student.id for student in roster}:
            self.warnings.append(
                f"{sender.name!r} matches no one person on the roster: filed as {made}."
            )
        return made

    def submissions(self) -> Iterator[tuple[str, dict[str, bytes]]]:
        """Each student's id and files, one student in memory at a time."""
        by_student: dict[str, list[Entry]] = defaultdict(list)
        for sender, entries in self._entries.items():
            by_student[self._ids[sender]] += entries
        for student, entries in by_student.items():
            files: dict[str, bytes] = {}
            for path, size, read in entries:  # grows as a student's own zip is opened
                if len(files) >= MOST_FILES or size + sum(map(len, files.values())) > MOST_BYTES:
                    self.warnings.append(f"Skipped {path!r} of {student}: too large, or too many.")
                    continue
                try:
                    content = read()
                    if path.lower().endswith(".zip") and not path.startswith("/"):
                        inner = itertools.islice(_zipped(io.BytesIO(content)), MOST_FILES)
                        entries += [(f"/{name}", *rest) for name, *rest in inner]  # type: ignore[misc]
                    else:
                        files[_free_name(path, files)] = content
                except _DAMAGED as error:
                    self.warnings.append(f"Skipped {path!r} of {student}: {error}.")
            yield student, files


def _free_name(path: str, taken: dict[str, bytes]) -> str:
    """Only the last part of a path is kept, so nothing can land outside the student's folder."""
    name = PurePosixPath(path).name.lstrip(".")[-60:] or "file"
    while name in taken or name in EXCHANGE_FILES:  # students do not set their own timestamp
        name = f"other_{name}"[-200:] if len(name) < 40 else f"{len(taken)}_{name}"
    return name


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()


def _spellings(student: Student) -> set[str]:
    first, last = student.first_name or "", student.last_name or ""
    return {_letters(name) for name in (first + last, last + first, student.id)} - {""}


def _is_clutter(path: str) -> bool:
    return bool(re.search(r"(^|/)(__MACOSX|__pycache__|\.[^./])", path))


def _zipped(file: Path | io.BytesIO) -> Iterator[Entry]:
    archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if not name.endswith("/") and not _is_clutter(name):
            yield name, member.file_size, partial(archive.read, member)


def _entries(source: Path) -> Iterator[Entry]:
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        name = path.relative_to(source).as_posix()
        whose = _MOODLE.search(name) or _CANVAS.search(name)
        if path.is_dir() or _is_clutter(name) or (path.is_symlink() and path != source):
            continue
        if path == source or (path.suffix.lower() == ".zip" and not whose):
            try:
                yield from _zipped(path)
            except zipfile.BadZipFile:
                raise ValueError(f"{path} is not a whole zip file. Download it again.") from None
        else:
            yield name, path.stat().st_size, path.read_bytes


def import_download(course: Course, assignment: str, path: Path) -> Iterator[str]:
    """File each submission, and say what was done. One that it replaces is kept aside."""
    course.require(assignment)
    with course.gradebook() as book:
        download = Download(path, book.students)
    count = 0
    for count, (student, files) in enumerate(download.submissions(), 1):  # noqa: B007
        folder = course.folder("submitted", assignment, student)
        if folder.exists():
            if Submission.read(course, assignment, student).files == files:
                continue
            aside = course.folder("submitted") / ".replaced" / student
            aside.mkdir(parents=True, exist_ok=True)
            places = (aside / f"{assignment}-{number}" for number in itertools.count(1))
            kept = folder.rename(next(place for place in places if not place.exists()))
            yield f"Replaced the submission of {student}; the earlier one is in {kept}."
        course.write(folder, files)
    yield from download.warnings
    yield f"{count} submissions of {assignment} are in {course.folder('submitted')}."
