import pytest

from wristlab.workspace import default_workspace, deliver, reset


@pytest.fixture
def course(tmp_path):
    root = tmp_path / "cours été"
    for name in ("notebooks/a.ipynb", "release/01_x/01_x.ipynb", "release/02_y/02_y.ipynb"):
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text("first")
    return root


def test_an_update_reaches_untouched_files_and_spares_edited_ones(course):
    work = course / "work"
    assert len(deliver(course, work).added) == 3
    (work / "01_x/01_x.ipynb").write_text("mine")
    assert deliver(course, work).outdated == []
    for path in course.glob("release/*/*"):
        path.write_text("second")
    delivery = deliver(course, work)
    assert (delivery.updated, delivery.outdated) == (["02_y/02_y.ipynb"], ["01_x/01_x.ipynb"])
    assert (work / "01_x/01_x.ipynb").read_text() == "mine"
    assert (work / "02_y/02_y.ipynb").read_text() == "second"


def test_a_file_of_unknown_origin_is_never_overwritten(course):
    work = course / "work"
    work.mkdir()
    (work / "a.ipynb").write_text("mine")
    deliver(course, work)
    deliver(course, work)
    assert (work / "a.ipynb").read_text() == "mine"


def test_each_reset_keeps_its_own_backup(course):
    work = course / "work"
    deliver(course, work)
    backups = {}
    for text in ("one", "two"):
        (work / "01_x/01_x.ipynb").write_text(text)
        backups[text] = reset(course, work, "1")
        assert (work / "01_x/01_x.ipynb").read_text() == "first"
    assert all((path / "01_x.ipynb").read_text() == text for text, path in backups.items())


@pytest.mark.parametrize("name", ["..", "09", ""])
def test_reset_refuses_what_is_not_a_chapter(course, name):
    deliver(course, course / "work")
    with pytest.raises(ValueError, match="01_x, 02_y"):
        reset(course, course / "work", name)


def test_starting_inside_the_workspace_does_not_nest_another(course, monkeypatch):
    deliver(course, course / "work")
    monkeypatch.chdir(course / "work/01_x")
    assert default_workspace() == course / "work"
