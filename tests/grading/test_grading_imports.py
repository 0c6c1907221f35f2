"""Rosters and LMS downloads, as they are really saved."""

import io
import zipfile

import pytest

from wristlab.grading.lms import import_download
from wristlab.grading.roster import import_roster, read_roster
from wristlab.spreadsheet import safe_text

ONE = {"id": "s001", "first_name": "Éa", "last_name": "One", "email": "s001@example.org"}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def filed(school):
    paths = (school.root / "submitted").glob("[!.]*/lab/*")
    return {f"{path.parts[-3]}/{path.name}": path.read_text(encoding="utf-8") for path in paths}


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("id,first_name,last_name,email\ns001,Éa,One,s001@example.org", {}),
        ("\ufeffClass list;;\r\n\r\nSurname;First Name;Username;E-mail\r\n"
         " One ;Éa;s001;s001@example.org\r\n;;;\r\n", {}),
        ("First name\tLast name\tEmail address\nÉa\tOne\ts001@example.org", {}),
        ('Student,ID,SIS Login ID,Section,Email\n    Points Possible,,,\n'
         '"One, Éa",71,s001,A,s001@example.org\n"Student, Test",9,f00,A', {"lms_user_id": "71"}),
        ("Identifier,Full name,Email address\nParticipant 5,Éa One,s001@example.org",
         {"lms_user_id": "5"}),
    ],
)  # fmt: skip
def test_roster_forms(saved, text, more):
    assert read_roster(saved(text)) == [ONE | more]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name\nOne", "needs a column headed id"),
        ("id\n", "lists no students"),
        ("id,name\n../up,One", "line 2: '../up' cannot be a student's id"),
        ("id,name\na,One\n,Two", "line 3: '' cannot"),
        ("id,name\na,One\na,Two", "line 3: 'a' is also the id"),
        ("id\né".encode("cp1252"), "Save it as 'CSV UTF-8'"),
    ],
)
def test_bad_rosters_are_refused(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_roster(saved(content))


def test_names_cannot_be_markup(saved):
    [student] = read_roster(saved("id,last_name\n007,<b>One</b>"))
    assert student == {"id": "007", "last_name": "‹b›One‹/b›"}


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("=1+1", "'=1+1"),
        (" @x", "'@x"),
        ("-2", "'-2"),
        ("a;=b", "a;'=b"),
        ("sit-stand", "sit-stand"),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, safe):
    assert safe_text(text) == safe


def test_canvas_download(school, saved):
    import_roster(school.course, saved("id,name,lms_user_id\ns001,A One,71\ns002,Bé Two,"))
    files = {
        "changedname_71_900_lab-2.ipynb": "one",
        "twobe_LATE_72_901_lab_1_2_final.ipynb": "two",
        "threec_73_902_work.zip": zipped(
            {"../../lab/lab.ipynb": "three", "timestamp.txt": "early"}
        ),
        "__MACOSX/._twobe_72_901_lab.ipynb": "",
        "readme.txt": "",
    }
    said = "\n".join(import_download(school.course, "lab", saved(zipped(files))))
    assert filed(school) == {
        "s001/lab-2.ipynb": "one",
        "s002/lab_1_2_final.ipynb": "two",
        "threec/lab.ipynb": "three",
        "threec/other_timestamp.txt": "early",
    }
    for words in ("marks s002 as late", "'threec' matches no one", "'readme.txt'", "3 submissions"):
        assert words in said


def test_moodle_download_never_merges_namesakes_and_loses_nothing(school, saved):
    import_roster(school.course, saved("id,name\ns001,A One\ns002,B Two\ns003,B Two"))
    files = {
        "A One_11_assignsubmission_file_/lab.ipynb": "one",
        "B Two_12_assignsubmission_file/lab.ipynb": "two",
        "B Two_13_assignsubmission_file_lab.ipynb": "three",
    }
    list(import_download(school.course, "lab", saved(zipped(files))))
    assert filed(school) == {
        "s001/lab.ipynb": "one", "b_two_12/lab.ipynb": "two", "b_two_13/lab.ipynb": "three",
    }  # fmt: skip

    files["A One_11_assignsubmission_file_/lab.ipynb"] = "again"
    zipfile.ZipFile(io.BytesIO(zipped(files))).extractall(unpacked := school.root / "unpacked")
    list(import_download(school.course, "lab", unpacked))
    assert filed(school)["s001/lab.ipynb"] == "again"
    [kept] = (school.root / "submitted" / ".replaced").rglob("*.ipynb")
    assert kept.read_text(encoding="utf-8") == "one"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"PK broken", "not a whole zip"), (zipped({"lab.ipynb": ""}), "no file named as Canvas")],
    ids=["broken", "anonymous"],
)
def test_bad_downloads_are_refused(school, saved, content, message):
    with pytest.raises(ValueError, match=message):
        list(import_download(school.course, "lab", saved(content)))


def test_zip_collect_sorts_a_download_in_the_same_way(school):
    (archive := school.root / "downloaded" / "lab" / "archive").mkdir(parents=True)
    (archive / "all.zip").write_bytes(zipped({"onea_71_900_lab-1.ipynb": "one"}))
    school.run("nbgrader", "zip_collect", "lab")
    assert filed(school) == {"onea/lab-1.ipynb": "one"}
