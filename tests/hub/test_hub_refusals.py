"""What `wristlab hub` refuses to do, and the remedy that it names."""

import pwd
import socket

import pytest

from wristlab.hub import installation, running
from wristlab.hub.accounts import INSTRUCTOR, STUDENT, People, new_password
from wristlab.hub.site import Site, account_name


@pytest.fixture(scope="module")
def site(folder):
    return Site.open(folder)


def test_any_login_gets_its_own_valid_account_name():
    logins = ["root", "12345678", "a@b.org", "a_b.org", "x" * 60, "x" * 61]
    names = [account_name("wristlab-", login) for login in logins]
    assert names[:2] == ["wristlab-root", "wristlab-12345678"]
    assert len(set(names)) == len(logins)
    assert all(len(name) <= 32 and "@" not in name for name in names)


def test_there_is_no_default_login(command):
    assert "--instructor" in command().stderr
    assert "There is no Hub" in command("add", "--student", "student_001").stderr


def test_the_network_needs_https(command):
    with pytest.raises(ValueError, match="--https"):
        running.check_needs("0.0.0.0", https=False)
    running.check_needs("0.0.0.0", https=True)


def test_an_open_checkout_is_refused_and_left_as_it_is(site):
    checkout = site.root.with_name("checkout")
    (checkout / "source").mkdir(parents=True)
    with pytest.raises(ValueError, match="chmod o= "):
        installation.check_closed(site, checkout)
    assert checkout.stat().st_mode & 0o777 == 0o755
    checkout.chmod(0o750)
    installation.check_closed(site, checkout)


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_data_that_students_cannot_read_or_could_change_is_refused(site, mode):
    (dataset := site.root.with_name(f"dataset{mode}")).mkdir()
    (dataset / "P001.csv.gz").touch()
    (dataset / "P001.csv.gz").chmod(mode)
    with pytest.raises(ValueError, match="chmod -R go=rX"):
        installation.prepare_data(site, dataset)


def test_a_closed_or_occupied_place_is_refused_and_left_as_it_is(folder):
    (closed := folder.with_name("closed")).mkdir(0o700)
    with pytest.raises(ValueError, match="closed to them"):
        Site.open(closed / f"{folder.name}x")
    (closed / "thesis.txt").touch()
    with pytest.raises(ValueError, match="is in use"):
        Site.open(closed)
    assert closed.stat().st_mode & 0o777 == 0o700


def test_an_account_that_is_not_ours_is_never_taken_over(site):
    with pytest.raises(ValueError, match="is not this Hub's"):
        Site.open(site.root.with_name("elsewhere") / site.name)
    assert pwd.getpwnam(site.name).pw_dir == str(site.course)


def test_a_busy_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(OSError, match="--port"):
        running.reserved(site, "127.0.0.1", busy.getsockname()[1]).__enter__()


def test_enrolling_again_changes_nobody(site):
    people = People(site)
    people.add("Teacher", INSTRUCTOR, new_password())
    people.add("student_001", STUDENT, new_password())
    roster = ["teacher", "STUDENT_001", "student_002", "Student_002"]
    assert people.newcomers(roster, []) == {"student_002": STUDENT}
    with pytest.raises(ValueError, match="is a student"):
        people.newcomers([], ["student_001"])
    for login in ("../x", "a b", "-r", "a+b", "a:b\nroot"):
        with pytest.raises(ValueError, match="cannot be a login"):
            people.newcomers([login], [])
    with pytest.raises(ValueError, match="at least 10"):
        people.set_password("student_001", "short")
