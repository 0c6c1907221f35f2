"""nbgrader's exchange, for a class in which everyone has a shell.

The stock one needs a root that all can write to, believes the name and time that a submission
claims, and follows its links with the instructor's rights. These plugins keep its layout, but
trust only what the kernel records: a file's owner and when it last changed.
"""

import fnmatch
import os
import pwd
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.exchange import default
from nbgrader.utils import notebook_hash, parse_utc, temp_attrs
from traitlets import Unicode
from traitlets.config import Config

from wristlab.hub.site import LOGIN, account_name

SECRET, TIMESTAMP = "submission_secret.txt", "timestamp.txt"
MOST_ENTRIES = 10_000
MOST_DEPTH = 20
COPYING_TIME = timedelta(minutes=1)


def configure(c: Config, root: str, account_prefix: str) -> None:
    """For an nbgrader_config.py. Each Hub user's system account is their name after the prefix."""
    c.Exchange.root = root
    c.Collect.account_prefix = account_prefix
    c.ExchangeCollect.update = True
    c.ExchangeFactory.list = List
    c.ExchangeFactory.release_assignment = ReleaseAssignment
    c.ExchangeFactory.fetch_assignment = FetchAssignment
    c.ExchangeFactory.submit = Submit
    c.ExchangeFactory.collect = Collect
    c.ExchangeFactory.release_feedback = ReleaseFeedback
    c.ExchangeFactory.fetch_feedback = FetchFeedback


class ClosedRoot(default.Exchange):
    """Whoever can write to the root can replace the course in it, so only its owner may."""

    def ensure_root(self) -> None:
        if not os.access(self.root, os.R_OK | os.X_OK):
            self.fail(f"The exchange {self.root} cannot be read. Please tell your instructor.")


class List(ClosedRoot, default.ExchangeList):
    pass


class FetchAssignment(ClosedRoot, default.ExchangeFetchAssignment):
    pass


class FetchFeedback(ClosedRoot, default.ExchangeFetchFeedback):
    pass


class ReleaseAssignment(ClosedRoot, default.ExchangeReleaseAssignment):
    def init_dest(self) -> None:
        super().init_dest()
        # Sticky, so that only its owner can move a submission. Each gets the course's group.
        Path(self.inbound_path).chmod(0o3733)


class Submit(ClosedRoot, default.ExchangeSubmit):
    def init_dest(self) -> None:
        login = os.environ.get("JUPYTERHUB_USER", self.coursedir.student_id)
        with temp_attrs(self.coursedir, student_id=login):
            super().init_dest()

    def copy_files(self) -> None:
        super().copy_files()
        Path(self.inbound_path, self.assignment_filename).chmod(0o770)


@dataclass
class Received:
    files: dict[str, bytes]
    time: datetime  # in UTC, without a zone, as nbgrader keeps it


class Collect(ClosedRoot, default.ExchangeCollect):
    account_prefix = Unicode(help="What comes before a login in its account.").tag(config=True)

    def init_src(self) -> None:
        self.inbound = Path(self.root, self.coursedir.course_id, "inbound")
        if not self.inbound.is_dir():
            self.fail(f"Nothing has been released for the course {self.coursedir.course_id!r}.")
        with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as book:
            self.enrolled = {student.id.lower(): student.id for student in book.students}
            try:
                self.due = book.find_assignment(self.coursedir.assignment_id).duedate
            except MissingEntry:
                self.due = None

    def copy_files(self) -> None:
        claims = defaultdict(list)
        for path in self.inbound.glob(f"*+{self.coursedir.assignment_id}+*"):
            login, _, time, *_ = path.name.split("+")
            student = self.enrolled.get(login.lower(), login)
            if fnmatch.fnmatchcase(student, self.coursedir.student_id or "*"):
                try:
                    self._check_owner(student, path.lstat())
                    claims[student].append((parse_utc(time), path))
                except (ValueError, OverflowError, OSError) as error:
                    self.log.warning("Ignored %r: %s", path.name, error)
        self.log.info("%d students have submitted %s", len(claims), self.coursedir.assignment_id)
        for student, found in sorted(claims.items()):
            if chosen := self._choose(student, sorted(found, reverse=True)):
                try:
                    self._store(student, chosen)
                except OSError as error:
                    self.log.error("The work of %s was NOT collected: %s", student, error)

    def _check_owner(self, student: str, status: os.stat_result) -> None:
        try:
            owner = pwd.getpwuid(status.st_uid).pw_name
        except KeyError:
            owner = f"number {status.st_uid}"
        if not LOGIN.fullmatch(student) or owner != account_name(self.account_prefix, student):
            raise ValueError(f"it is in the name of {student!r}, but from the account {owner}.")

    def _choose(self, student: str, newest_first: list[tuple[datetime, Path]]) -> Received | None:
        latest = None
        for claimed, path in newest_first:
            try:
                received = self._read(student, path, claimed)
            except (ValueError, OSError) as error:
                self.log.warning("Ignored %r: %s", path.name, error)
                continue
            if not (self.before_duedate and self.due and received.time > self.due):
                return received
            latest = latest or received
        return latest

    def _read(self, student: str, path: Path, claimed: datetime) -> Received:
        files, changed, room = {}, 0.0, self.coursedir.max_dir_size * 1000 + 1000
        top = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for name, descriptor in self._open_all(top):
                with os.fdopen(descriptor, "rb") as file:
                    content = file.read(min(os.fstat(descriptor).st_size, room) + 1)
                    status = os.fstat(descriptor)  # after reading, so it covers what was read
                self._check_owner(student, status)
                files[name], changed = content, max(changed, status.st_ctime)
                if (room := room - len(content)) < 0:
                    raise ValueError(f"it is over {self.coursedir.max_dir_size / 1000:g} MB.")
            changed = max(changed, os.fstat(top).st_ctime)
        finally:
            os.close(top)
        # Submitting writes the secret last.
        if not re.fullmatch(rb"[0-9a-f]{128}", files.get(SECRET, b"")):
            raise ValueError("its copying did not finish.")
        recorded = datetime.fromtimestamp(changed, UTC).replace(tzinfo=None)
        if abs(recorded - claimed) <= COPYING_TIME:
            return Received(files, claimed)
        self.log.warning("%r last changed at %s UTC, which is its time.", path.name, recorded)
        return Received(files, recorded)

    def _open_all(self, top: int) -> Iterator[tuple[str, int]]:
        """Each regular file, opened through descriptors so that no link can be swapped in."""
        entries = 0
        for parent, folders, names, folder in os.fwalk(dir_fd=top):
            entries += len(folders) + len(names)
            if entries > MOST_ENTRIES or parent.count("/") > MOST_DEPTH:
                raise ValueError(f"it has over {MOST_ENTRIES:,} files or {MOST_DEPTH} levels.")
            for name in names:
                if not stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
                    self.log.warning("Left out %r, which is not a plain file.", name)
                    continue
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                yield str(Path(parent, name)), os.open(name, flags, dir_fd=folder)

    def _store(self, student: str, received: Received) -> None:
        course = self.coursedir
        folder = Path(course.format_path(course.submitted_directory, student, course.assignment_id))
        if folder.exists():
            secret, time = folder / SECRET, course.get_existing_timestamp(str(folder))
            is_same = secret.exists() and secret.read_bytes() == received.files[SECRET]
            is_newer = self.update and (time is None or received.time > time)
            if is_same or not (is_newer or self.before_duedate):
                self.log.info("Kept the submission already collected from %s", student)
                return
        draft = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        stamp = f"{received.time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        for name, content in (received.files | {TIMESTAMP: stamp}).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        self.log.info("Collected the submission of %s", student)


class ReleaseFeedback(ClosedRoot, default.ExchangeReleaseFeedback):
    """Pages are named from the submission's 512-bit secret, in a folder that cannot be listed."""

    def copy_files(self) -> None:
        course = self.coursedir
        before, after = course.format_path(
            course.feedback_directory, "\0", course.assignment_id
        ).split("\0")
        for student in sorted(path.name for path in Path(before).glob(course.student_id or "*")):
            folder = Path(before + student + after)
            pages = {page.stem: page for page in sorted(folder.glob("*.html"))}
            if not pages or student in course.student_id_exclude.split(","):
                continue
            if not (folder / SECRET).is_file():
                self.log.warning("%s did not submit here, so send them %s", student, folder)
                continue
            secret = (folder / SECRET).read_text(encoding="ascii")
            # Assignment List offers feedback only when every notebook submitted has a page, be it
            # a renamed copy or a scratch notebook.
            submitted = course.format_path(
                course.submitted_directory, student, course.assignment_id
            )
            for name in {*pages, *(path.stem for path in Path(submitted).glob("*.ipynb"))}:
                key = notebook_hash(secret=secret, notebook_id=name)
                draft = Path(self.dest_path, f"{key}.partial")
                shutil.copyfile(pages.get(name) or min(pages.values()), draft)
                draft.chmod(0o644)
                draft.replace(draft.with_suffix(".html"))
            self.log.info("Released the feedback of %s", student)
