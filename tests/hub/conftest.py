import csv
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

COURSE_FILES = ["utils.py", "wristdata", "wristlab", "source", "release", "solutions", "notebooks"]


class Hub:
    """The `wristlab hub` command, in a closed copy of the checkout and with a throwaway folder."""

    def __init__(self, checkout, folder):
        self.checkout, self.folder = checkout, folder
        self.log = checkout.parent / "hub.log"

    def _command(self, *arguments):
        return [sys.executable, "-um", "wristlab", "hub", *arguments, "--folder", self.folder]

    def __call__(self, *arguments):
        command = self._command(*arguments)
        return subprocess.run(command, cwd=self.checkout, capture_output=True, text=True)

    @contextmanager
    def running(self, *arguments):
        self.port = free_ports()
        self.url = f"http://127.0.0.1:{self.port}"
        with self.log.open("wb") as log:
            command = self._command("--port", str(self.port), *arguments)
            process = subprocess.Popen(command, cwd=self.checkout, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 600
            while not answers(f"{self.url}/services/course/api"):
                assert process.poll() is None and time.monotonic() < deadline, self.output()
                time.sleep(0.5)
            yield self
        finally:
            process.terminate()
            process.wait(120)

    def output(self):
        return self.log.read_text(encoding="utf-8")

    def password(self, login):
        if printed := re.search(rf"{login}, with the password (\S+)", self.output()):
            return printed[1]
        with (self.folder / "private/passwords.csv").open(encoding="utf-8") as file:
            return {row["login"]: row["password"] for row in csv.DictReader(file)}[login]

    def account(self, login):
        return pwd.getpwnam(f"{self.folder.name}-{login.lower()}")

    def home(self, login):
        return Path(self.account(login).pw_dir)

    def shell(self, login, *command):
        """What this person would get by typing `command` in a terminal."""
        account = self.account(login)
        ids = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        return subprocess.run(command, cwd=account.pw_dir, capture_output=True, text=True, **ids)


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=10):
        return True
    return False


def free_ports():
    """The first of three in a row, below those that the system hands out by itself."""
    for port in range(20_000 + secrets.randbelow(5000), 30_000, 3):
        with suppress(OSError), ExitStack() as held:
            for offset in range(3):
                held.enter_context(socket.create_server(("127.0.0.1", port + offset)))
            return port
    raise OSError("no free ports")


@pytest.fixture(scope="module")
def folder():
    """A place that all accounts can reach. The accounts with homes in it are removed afterwards."""
    if os.environ.get("WRISTLAB_TEST_HUB") != "1" or sys.platform != "linux" or os.geteuid():
        pytest.skip("makes system accounts: needs Linux, root and WRISTLAB_TEST_HUB=1")
    path, umask = Path(tempfile.mkdtemp(prefix="wristlab é ", dir="/tmp")), os.umask(0o022)
    path.chmod(0o755)
    yield path / f"wlt{secrets.token_hex(3)}"
    os.umask(umask)
    for account in pwd.getpwall():
        if Path(account.pw_dir).is_relative_to(path):
            subprocess.run(["/usr/sbin/userdel", "--force", account.pw_name], check=True)
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def command(folder, repository, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("hub") / "checkout"
    checkout.mkdir(0o700)
    copy = ["cp", "-r", *COURSE_FILES, "nbgrader_config.py", checkout]
    subprocess.run(copy, cwd=repository, check=True)
    return Hub(checkout, folder)
