"""The class: who may log in, to which system account, and with what password."""

import json
import secrets
from collections.abc import Iterable

from wristlab.hub.site import LOGIN, Site, account_name, make_account, run

STUDENT, INSTRUCTOR = "student", "instructor"
MOST_PEOPLE = 5000
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


class People:
    """Read afresh each time, so that a running Hub sees who has been added."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._file = site.private / "class.json"
        self.password_list = site.private / "passwords.csv"

    def roles(self) -> dict[str, str]:
        """Login -> STUDENT or INSTRUCTOR."""
        return json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def find(self, typed: str) -> str | None:
        """The login as it was enrolled, whatever the letter case of `typed`."""
        return {login.lower(): login for login in self.roles()}.get(typed.strip().lower())

    def require(self, typed: str) -> str:
        if login := self.find(typed):
            return login
        raise ValueError(f"{typed!r} is not in the class.")

    def account(self, login: str) -> str:
        return account_name(self.site.prefix, login)

    def newcomers(self, students: Iterable[str], instructors: Iterable[str]) -> dict[str, str]:
        """Login -> role, for those not yet enrolled. An instructor on the roster stays one."""
        enrolled = self.roles()
        taken = {self.account(login): login for login in enrolled}
        new: dict[str, str] = {}
        for role, logins in ((INSTRUCTOR, instructors), (STUDENT, students)):
            for login in logins:
                if not LOGIN.fullmatch(login):
                    raise ValueError(
                        f"{login!r} cannot be a login. Use letters without accents, digits and "
                        ". _ @ -, starting with a letter or digit. Nobody was added."
                    )
                holder = taken.setdefault(self.account(login), login)
                if holder.lower() != login.lower():
                    raise ValueError(f"{login} and {holder} would share an account. Rename one.")
                if role == INSTRUCTOR and enrolled.get(holder) == STUDENT:
                    raise ValueError(
                        f"{holder} is a student. To make them an instructor, run "
                        f"`wristlab hub remove {holder}` first."
                    )
                if holder not in enrolled:
                    new.setdefault(holder, role)
        if len(enrolled) + len(new) > MOST_PEOPLE:
            raise ValueError(f"One Hub takes at most {MOST_PEOPLE:,} people. Nobody was added.")
        return new

    def add(self, login: str, role: str, password: str) -> None:
        make_account(self.account(login), self.site.homes / self.account(login))
        self.set_password(login, password)
        self._save(self.roles() | {login: role})

    def remove(self, login: str) -> None:
        """Their account is locked. Their files and marks stay."""
        run("usermod", "--lock", self.account(login))
        self._save({other: role for other, role in self.roles().items() if other != login})

    def listed_password(self, login: str) -> str:
        """A new password, put on the list before it is set, so that none is ever lost."""
        password = new_password()
        self.password_list.touch(0o600)
        with self.password_list.open("a", encoding="utf-8") as file:
            if not file.tell():
                file.write("login,password\n")
            file.write(f"{login},{password}\n")
        return password

    def set_password(self, login: str, password: str) -> None:
        if len(password) < 10:
            raise ValueError("A password needs at least 10 characters.")
        run("chpasswd", text=f"{self.account(login)}:{password}\n")

    def _save(self, roles: dict[str, str]) -> None:
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(roles, indent=1), encoding="utf-8")
        partial.replace(self._file)


def new_password() -> str:
    """79 bits, easy to copy from paper."""
    return "-".join("".join(secrets.choice(_UNMISTAKABLE) for _ in range(4)) for _ in range(4))
