"""Collecting and returning work. This runs as root, so any link that was followed would open."""

import os
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from nbgrader.api import Gradebook
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeFactory
from traitlets.config import Config

from wristlab.hub.accounts import STUDENT, People, new_password
from wristlab.hub.exchange import SECRET, TIMESTAMP, configure
from wristlab.hub.site import Site

FIRST, SECOND = "student_001", "Student.Number.Two@example.org"


def ago(**time):
    return datetime.now(UTC).replace(tzinfo=None) - timedelta(**time)


class Exchange:
    def __init__(self, people, root):
        self.people, self.course, self.root = people, root / "course", root / "exchange"
        self.config = c = Config()
        configure(c, str(self.root), people.site.prefix)
        c.CourseDirectory.update(root=str(self.course), course_id="c", assignment_id="lab")
        c.Exchange.cache, c.Exchange.assignment_dir = str(root / "cache"), str(root / "home")
        (self.course / "release/lab").mkdir(parents=True)
        (self.course / "release/lab/lab.ipynb").write_text("released")
        self.root.mkdir()
        with self.gradebook() as book:
            book.add_student(FIRST)
        self.do("ReleaseAssignment")

    def gradebook(self):
        return Gradebook(CourseDirectory(config=self.config).db_url, "c")

    def do(self, action):
        parts = {"coursedir": CourseDirectory(config=self.config), "authenticator": Authenticator()}
        return getattr(ExchangeFactory(config=self.config), action)(
            config=self.config, **parts
        ).start()

    def hand_over(self, folder, login):
        account = self.people.site.homes / self.people.account(login)
        for path in [folder, *folder.rglob("*")]:
            os.lchown(path, account.stat().st_uid, -1)

    def drop(self, login, text, *, name=None, time=None):
        """A submission as `login` could make it by hand."""
        folder = self.root / f"c/inbound/{name or login}+lab+{time or ago()} UTC+x"
        folder.mkdir()
        (folder / "lab.ipynb").write_text(text)
        (folder / SECRET).write_text(secrets.token_hex(64))
        self.hand_over(folder, login)
        return folder

    def collect(self):
        self.do("Collect")
        found = self.course.glob("submitted/*/lab/lab.ipynb")
        return {path.parts[-3]: path.read_text() for path in found}

    def submitted(self, login):
        return self.course / "submitted" / login / "lab"


@pytest.fixture(scope="module")
def people(folder):
    people = People(Site.open(folder))
    for login in (FIRST, SECOND):
        people.add(login, STUDENT, new_password())
    return people


@pytest.fixture
def exchange(people, tmp_path, monkeypatch):
    monkeypatch.setattr("nbgrader.api.get_alembic_version", lambda: "test")  # a slow subprocess
    return Exchange(people, tmp_path)


def test_the_latest_submission_counts_without_asking_for_an_update(exchange):
    exchange.drop(FIRST, "draft", time=ago(seconds=9))
    exchange.drop(SECOND, "other")
    assert exchange.collect() == {FIRST: "draft", SECOND: "other"}
    exchange.drop(FIRST, "final", name=FIRST.upper())
    assert exchange.collect() == {FIRST: "final", SECOND: "other"}


def test_work_in_anothers_name_is_ignored(exchange, caplog):
    exchange.drop(FIRST, "mine", time=ago(seconds=9))
    exchange.drop(SECOND, "forged", name=FIRST)
    exchange.drop(SECOND, "invented", name="student_003")
    assert exchange.collect() == {FIRST: "mine"}
    assert exchange.people.account(SECOND) in caplog.text


def test_links_and_pipes_are_left_out(exchange):
    masters = exchange.course / "source"
    masters.mkdir()
    (masters / "lab.ipynb").write_text("answers")
    (masters / SECRET).write_text(secrets.token_hex(64))
    folder = exchange.drop(FIRST, "mine")
    (folder / "master.ipynb").symlink_to(masters / "lab.ipynb")
    (folder / "source").symlink_to(masters)
    os.mkfifo(folder / "pipe")
    exchange.hand_over(folder, FIRST)
    whole = folder.with_name(f"{SECOND}+lab+{ago()} UTC+x")
    whole.symlink_to(masters)
    exchange.hand_over(whole, SECOND)
    assert exchange.collect() == {FIRST: "mine"}
    assert {p.name for p in exchange.submitted(FIRST).iterdir()} == {"lab.ipynb", SECRET, TIMESTAMP}


@pytest.mark.parametrize("days", [3, -3])
def test_the_time_cannot_be_claimed(exchange, days):
    folder = exchange.drop(FIRST, "late", time=ago(days=days))
    (folder / TIMESTAMP).write_text(f"{ago(days=days)} UTC")
    exchange.hand_over(folder, FIRST)
    exchange.collect()
    time = CourseDirectory().get_existing_timestamp(str(exchange.submitted(FIRST)))
    assert ago(minutes=1) < time < ago()


def test_collecting_again_changes_nothing(exchange):
    folder = exchange.drop(FIRST, "mine", time=ago(days=1))
    exchange.collect()
    time = (exchange.submitted(FIRST) / TIMESTAMP).read_text()
    (folder / "lab.ipynb").write_text("edited in the exchange")
    assert exchange.collect() == {FIRST: "mine"}
    assert (exchange.submitted(FIRST) / TIMESTAMP).read_text() == time


def test_before_duedate_prefers_work_that_was_on_time(exchange):
    exchange.config.ExchangeCollect.before_duedate = True
    with exchange.gradebook() as book:
        book.add_assignment("lab", duedate=ago(seconds=10))
    exchange.drop(FIRST, "on time", time=ago(seconds=20))
    exchange.drop(FIRST, "late")
    exchange.drop(SECOND, "only late")
    assert exchange.collect() == {FIRST: "on time", SECOND: "only late"}


@pytest.mark.parametrize("fault", ["unfinished", "huge", "deep", "no time", "another's file"])
def test_a_bad_submission_stops_nobody_and_the_one_before_counts(exchange, fault, caplog):
    exchange.drop(FIRST, "good", time=ago(seconds=9))
    exchange.drop(SECOND, "other")
    folder = exchange.drop(FIRST, "bad", time="whenever" if fault == "no time" else None)
    if fault == "unfinished":
        (folder / SECRET).unlink()
    elif fault == "huge":
        os.truncate(folder / "lab.ipynb", 10**12)
    elif fault == "deep":
        (folder / ("a/" * 30)).mkdir(parents=True)
    elif fault == "another's file":
        os.link(exchange.course / "gradebook.db", folder / "marks")
    assert exchange.collect() == {FIRST: "good", SECOND: "other"}
    assert "Ignored" in caplog.text


def test_feedback_reaches_a_renamed_notebook_beside_a_scratch_one(exchange, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", FIRST)
    exchange.do("FetchAssignment")
    work = Path(exchange.config.Exchange.assignment_dir, "lab")
    (work / "lab.ipynb").rename(work / "lab-Copy1.ipynb")
    (work / "Untitled.ipynb").write_text("scratch")
    exchange.do("Submit")
    exchange.hand_over(next(exchange.root.glob(f"c/inbound/{FIRST}+*")), FIRST)
    exchange.collect()
    for login in (FIRST, "by_email"):
        (feedback := exchange.course / "feedback" / login / "lab").mkdir(parents=True)
        (feedback / "lab.html").write_text(f"for {login}")
    (exchange.submitted(FIRST) / SECRET).rename(
        exchange.course / "feedback" / FIRST / "lab" / SECRET
    )
    exchange.do("ReleaseFeedback")
    exchange.do("FetchFeedback")
    exchange.config.ExchangeList.cached = True
    assert exchange.do("List")[0]["submissions"][0]["has_local_feedback"]
    assert {path.read_text() for path in work.glob("feedback/*/*")} == {f"for {FIRST}"}
