"""Bring the instructors' folder and its gradebook up to date, as the account that owns them."""

import json
import sys
from pathlib import Path

from wristlab.hub.accounts import INSTRUCTOR
from wristlab.hub.site import Site
from wristlab.workspace import deliver_files, files_in


def update_course(site: Site, students: list[dict[str, str]]) -> str:
    """Deliver the masters and enter `students`, given as by `read_roster`. Returns any remarks."""
    done = site.run_unprivileged(site.python, "-m", __name__, site.root, text=json.dumps(students))
    if done.returncode:
        raise OSError(f"The course in {site.course} could not be updated.\n{done.stderr}")
    return done.stdout


def _update(site: Site, students: list[dict[str, str]]) -> None:
    from wristlab.grading.settings import Course

    originals = site.role(INSTRUCTOR) / "files"
    for name in deliver_files(files_in(originals), site.course).outdated:
        print(f"Kept the instructors' edited {name}. Its newer version is in {originals}.")
    with Course.load(site.course).gradebook() as book:
        for student in students:
            book.update_or_create_student(student.pop("id"), **student)


if __name__ == "__main__":
    _update(Site(Path(sys.argv[1])), json.load(sys.stdin))
