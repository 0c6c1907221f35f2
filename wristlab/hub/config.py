"""JupyterHub's configuration: a server for each person, and Formgrader for the instructors."""

import os
import pwd
import subprocess
from typing import Any

from jupyterhub.auth import Authenticator, PAMAuthenticator
from jupyterhub.spawner import LocalProcessSpawner
from jupyterhub.utils import random_port
from tornado.web import RedirectHandler
from traitlets import Instance
from traitlets.config import Config

from wristlab.hub.accounts import INSTRUCTOR, STUDENT, People
from wristlab.hub.site import Site
from wristlab.workspace import FIRST_NOTEBOOK

SERVICE = "course"
GROUP = "instructors"
_OFF_TERMINAL = 'exec "$@" </dev/null >server.log 2>&1'


class ClassAuthenticator(Authenticator):
    """Admits only the class, each by the password of their own system account."""

    people = Instance(People).tag(config=True)
    pam = Instance(PAMAuthenticator, kw={"allow_all": True})

    def normalize_username(self, username: str) -> str:
        return self.people.find(username) or username

    def validate_username(self, username: str) -> bool:
        return username in self.people.roles()

    async def authenticate(self, handler: Any, data: dict[str, str]) -> dict[str, Any] | None:
        if login := self.people.find(data["username"]):
            account = {"username": self.people.account(login), "password": data["password"]}
            if await self.pam.authenticate(handler, account):
                return self._described(login)
        return None

    async def refresh_user(self, user: Any, handler: Any = None) -> dict[str, Any]:
        return self._described(user.name)

    def get_handlers(self, app: Any) -> list[Any]:
        """Formgrader's links to files leave out its server's address, and so arrive at the Hub."""
        target = {"url": f"{app.base_url}services/{SERVICE}/lab/tree/{{0}}", "permanent": False}
        return [
            *super().get_handlers(app),
            ("/(?:tree|notebooks|edit)/(.*)", RedirectHandler, target),
        ]

    def _described(self, login: str) -> dict[str, Any]:
        teaches = self.people.roles().get(login) == INSTRUCTOR
        return {"name": login, "groups": [GROUP] if teaches else []}


class AccountSpawner(LocalProcessSpawner):
    """Runs each server as its person's system account, whose name is not their login."""

    people = Instance(People).tag(config=True)

    def make_preexec_fn(self, name: str) -> Any:
        return super().make_preexec_fn(self.people.account(name))

    def user_env(self, env: dict[str, str]) -> dict[str, str]:
        account = pwd.getpwnam(self.people.account(self.user.name))
        return env | {"USER": account.pw_name, "HOME": account.pw_dir}

    async def start(self) -> Any:
        logs = self.people.site.private / "logs"
        logs.mkdir(exist_ok=True)
        # A server that inherited the Hub's terminal could read what root types there.
        with (logs / f"{self.user.name}.log").open("ab") as log:
            self.popen_kwargs = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return await super().start()


def hub_config(site: Site, ip: str, port: int, data: dict[str, str]) -> Config:
    """The Hub also takes the two ports after `port`, on loopback. `data` is for every server."""
    people = People(site)

    def command(role: str) -> list[str]:
        files = str(site.role(role) / "files")
        return [str(site.python), "-I", "-m", "wristlab.hub.server", files]

    def environment(role: str) -> dict[str, str]:
        return data | {
            "PATH": f"{site.python.parent}:/usr/local/bin:{os.defpath}",
            "PYTHONPATH": "",
            "LANG": "C.UTF-8",
            "JUPYTER_CONFIG_PATH": str(site.role(role) / "jupyter"),
            # A class shares the cores, so more threads would only wait for each other.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }

    def first_page(handler: Any) -> str:
        user = handler.current_user
        teaches = user and people.roles().get(user.name) == INSTRUCTOR
        return f"{handler.base_url}services/{SERVICE}/formgrader" if teaches else ""

    c = Config()
    c.JupyterHub.ip, c.JupyterHub.port = ip, port
    c.JupyterHub.hub_ip, c.JupyterHub.hub_port = "127.0.0.1", port + 1
    c.ConfigurableHTTPProxy.api_url = f"http://127.0.0.1:{port + 2}"
    c.JupyterHub.log_level, c.ConfigurableHTTPProxy.log_level = "WARN", "error"
    c.JupyterHub.upgrade_db = True
    c.JupyterHub.default_url = first_page

    c.JupyterHub.authenticator_class = ClassAuthenticator
    c.ClassAuthenticator.people = people
    c.Authenticator.allow_all = True  # all whom `validate_username` knows
    c.Authenticator.delete_invalid_users = True
    c.Authenticator.manage_groups = True

    c.JupyterHub.spawner_class = AccountSpawner
    c.AccountSpawner.people = people
    c.Spawner.cmd = command(STUDENT)
    c.Spawner.default_url = f"/lab/tree/{FIRST_NOTEBOOK}"
    c.Spawner.env_keep = []
    c.Spawner.environment = environment(STUDENT)
    # A whole class logs in at once.
    c.Spawner.http_timeout = c.Spawner.start_timeout = 300

    # One server for all instructors, so that the gradebook has one owner and one writer.
    c.JupyterHub.services = [
        {
            "name": SERVICE,
            "url": f"http://127.0.0.1:{random_port()}",
            "command": ["sh", "-c", _OFF_TERMINAL, "sh", *command(INSTRUCTOR)],
            "user": site.name,
            "cwd": str(site.course),
            "environment": environment(INSTRUCTOR),
            "oauth_no_confirm": True,
        }
    ]
    c.JupyterHub.load_roles = [
        {"name": INSTRUCTOR, "groups": [GROUP], "scopes": [f"access:services!service={SERVICE}"]}
    ]
    return c
