"""Read a class list as Canvas, Moodle, nbgrader or a spreadsheet saves it."""

import csv
import io
import re
from pathlib import Path

from wristlab.grading.settings import Course

# Headings, in lower case and without spaces or punctuation, the most trusted first.
_HEADINGS = {
    "id": "username sisloginid loginid login studentid userid id idnumber studentnumber sisuserid",
    "first_name": "firstname givenname forename first",
    "last_name": "lastname surname familyname last",
    "name": "fullname name student studentname",
    "email": "email emailaddress",
    "lms_user_id": "lmsuserid canvasid identifier",
}
_CANVAS_EXTRA_ROWS = ("points possible", "student, test")
_ID = re.compile(r"\w[\w.@'-]{0,127}")


def read_roster(path: Path) -> list[dict[str, str]]:
    """Each student's `id`, and those of nbgrader's other fields that the file gives."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    columns, rows = _table(text, path)
    students: dict[str, dict[str, str]] = {}
    for line, row in rows:
        cells = {key: row[at] for key, at in columns.items() if at < len(row) and row[at]}
        if not cells or cells.get("name", "").lower() in _CANVAS_EXTRA_ROWS:
            continue
        student = _student(cells, by_email="id" not in columns)
        if not _ID.fullmatch(name := student.get("id", "")):
            raise ValueError(
                f"{path}, line {line}: {name!r} cannot be a student's id, which names a folder. "
                "Use letters, digits and . _ - @"
            )
        if students.setdefault(name, student) != student:
            raise ValueError(f"{path}, line {line}: {name!r} is also the id of someone above.")
    if not students:
        raise ValueError(f"{path} lists no students.")
    return list(students.values())


def _table(text: str, path: Path) -> tuple[dict[str, int], list[tuple[int, list[str]]]]:
    """The columns and the numbered rows, by the header and separator that name the most columns."""
    tables = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error:
            continue
        for at, (_, header) in enumerate(rows[:20]):
            columns = _columns(header)
            if columns.keys() & {"id", "email"}:
                tables.append((columns, [row for row in rows[at + 1 :] if row[1] != header]))
    if not tables:
        raise ValueError(f"{path} needs a column headed id, username or email.")
    return max(tables, key=lambda table: len(table[0]))


def _columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", heading).lower() for heading in header]
    columns = {}
    for key, headings in _HEADINGS.items():
        if found := [names.index(heading) for heading in headings.split() if heading in names]:
            columns[key] = found[0]
    if "id" in names and {"sisloginid", "section"} & {*names}:  # Canvas's own number
        columns.setdefault("lms_user_id", names.index("id"))
    return columns


def _student(cells: dict[str, str], by_email: bool) -> dict[str, str]:
    if name := cells.pop("name", None):
        last, comma, first = name.partition(",")
        if not comma:
            first, _, last = name.rpartition(" ")
        cells = {"first_name": first.strip(), "last_name": last.strip()} | cells
    if by_email:
        cells["id"] = cells.get("email", "").partition("@")[0].lower()
    if "lms_user_id" in cells:
        cells["lms_user_id"] = cells["lms_user_id"].split()[-1]  # Moodle: "Participant 123"
    # Formgrader writes these into its pages unescaped.
    inert = str.maketrans('<>"', "‹›”")
    return {key: value if key == "id" else value.translate(inert) for key, value in cells.items()}


def import_roster(course: Course, path: Path) -> int:
    """Add or update the students, and return their number. No one is removed."""
    students = read_roster(path)
    with course.gradebook() as book:
        for student in students:
            book.update_or_create_student(student.pop("id"), **student)
    return len(students)
