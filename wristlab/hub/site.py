"""A Hub's folder: what it holds, who may enter each part, and the course's own account."""

import hashlib
import os
import pwd
import re
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

MARKER = ".wristlab-hub"
FORMAT = 1
LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,99}")


def account_name(prefix: str, login: str) -> str:
    """The system account of a Hub user. Long names are cut as The Littlest JupyterHub cuts them."""
    name = prefix + login.lower()
    plain = re.sub(r"[^a-z0-9._-]", "_", name)
    if plain == name and len(name) < 26:
        return name
    return f"{plain[:26]}-{hashlib.sha256(name.encode()).hexdigest()[:5]}"


def run(*command: str | Path, text: str = "") -> None:
    """Run one of the system's account tools, with `text` as its input."""
    program = shutil.which(command[0], path=f"/usr/sbin:/sbin:{os.defpath}") or command[0]
    done = subprocess.run([program, *command[1:]], input=text, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"{command[0]} failed: {done.stderr.strip()}")


def make_folder(path: Path, mode: int, owner: str = "root") -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    entry = pwd.getpwnam(owner)
    os.chown(path, entry.pw_uid, entry.pw_gid)
    path.chmod(mode)


def make_account(name: str, home: Path) -> None:
    """An account with a group of its own, a closed home, no password and no shell to log in to."""
    try:
        existing = pwd.getpwnam(name).pw_dir
    except KeyError:
        options = ["--user-group", "--no-create-home", "--shell", "/usr/sbin/nologin"]
        run("useradd", *options, "--home-dir", home, name)
    else:
        if existing != str(home):
            raise ValueError(
                f"The account {name} exists, with its home in {existing}, and is not this Hub's. "
                "Accounts are named after the Hub's folder: choose a --folder with another name."
            )
    make_folder(home, 0o700, name)


@dataclass(frozen=True)
class Site:
    root: Path

    @classmethod
    def open(cls, root: Path) -> "Site":
        """The Hub in `root`, which is made if it is absent or empty."""
        site = cls(root.resolve())
        site._check()
        os.umask(0o022)
        site.root.mkdir(parents=True, exist_ok=True)
        make_folder(site.root, 0o755)
        (site.root / MARKER).write_text(f"{FORMAT}\n", encoding="ascii")
        make_folder(site.private, 0o700)
        make_folder(site.homes, 0o711)
        make_folder(site.data, 0o755)
        make_account(site.name, site.course)
        make_folder(site.exchange, 0o755, site.name)
        return site

    def _check(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,15}", self.name):
            raise ValueError(
                f"Accounts are named after the Hub's folder, and {self.name!r} will not do. Use up "
                "to 16 small letters, digits and underscores, starting with a letter."
            )
        for parent in self.root.parents:
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                raise ValueError(
                    f"Students could not reach {self.root}, as {parent} is closed to them. "
                    "Choose a --folder in an open place, such as /srv."
                )
        marker = self.root / MARKER
        if marker.is_file() and self.root.stat().st_uid == 0:
            if int(marker.read_text(encoding="ascii")) > FORMAT:
                raise ValueError(f"{self.root} was made by a newer Wristlab. Upgrade to use it.")
        elif self.root.exists() and any(self.root.iterdir()):
            raise ValueError(f"{self.root} is in use, and is not a Hub's. Choose a new --folder.")

    def permits(self, test: str, path: Path) -> bool:
        """Whether `test -r`, `-w` or `-x` holds for an account that does not own `path`."""
        return self.run_unprivileged("test", test, path).returncode == 0

    def run_unprivileged(
        self, *command: str | Path, text: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run as the course's account. Outside the Hub's folder it has just a student's rights."""
        entry = pwd.getpwnam(self.name)
        return subprocess.run(
            command,
            user=entry.pw_uid,
            group=entry.pw_gid,
            extra_groups=[],
            cwd="/",
            start_new_session=True,
            input=text,
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
        )

    @property
    def name(self) -> str:
        """Also the name of the account that owns the course and runs Formgrader."""
        return self.root.name

    @property
    def prefix(self) -> str:
        return f"{self.name}-"

    @property
    def private(self) -> Path:
        return self.root / "private"

    @property
    def homes(self) -> Path:
        return self.root / "home"

    @property
    def course(self) -> Path:
        return self.root / "course"

    @property
    def exchange(self) -> Path:
        return self.root / "exchange"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def environment(self) -> Path:
        return self.root / "python"

    @property
    def python(self) -> Path:
        return self.environment / "bin" / "python"

    def role(self, name: str) -> Path:
        """The settings and the starting files of a `student` or an `instructor`."""
        return self.root / f"for-{name}s"
