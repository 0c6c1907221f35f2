import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from wristlab.hub.accounts import People
    from wristlab.hub.site import Site

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
_folder = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="/srv/wristlab",
    show_default=True,
    help="Where the Hub keeps everything.",
)


def _class_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--roster", type=_FILE, help="Add the students of this CSV class list."),
        click.option("--student", metavar="LOGIN", multiple=True, help="Add this student."),
        click.option("--instructor", metavar="LOGIN", multiple=True, help="Add this instructor."),
    ):
        command = option(command)
    return _folder(command)


@click.group(invoke_without_command=True)
@_class_options
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="The class's dataset.")
@click.option("--ip", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65533), default=8000, show_default=True)
@click.option("--https", type=_FILE, nargs=2, metavar="CERTIFICATE KEY", help="Serve HTTPS.")
@click.pass_context
def hub(context: click.Context, **options: Any) -> None:
    """Run a JupyterHub for a class, as root on Linux.

    The first time, name an --instructor. See docs/jupyterhub.md.
    """
    if context.invoked_subcommand is None:
        _require_root()
        _start(**options)
    elif click.core.ParameterSource.COMMANDLINE in map(context.get_parameter_source, options):
        raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")


def _require_root() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise ValueError("The Hub makes system accounts, so it needs Linux and root: use sudo.")


def _start(
    folder: Path,
    data: Path | None,
    ip: str,
    port: int,
    https: tuple[Path, Path] | None,
    **newcomers: Any,
) -> None:
    from wristlab.hub import installation, running
    from wristlab.hub.accounts import INSTRUCTOR, People
    from wristlab.hub.site import Site

    running.check_needs(ip, https is not None)
    if not newcomers["instructor"] and INSTRUCTOR not in People(Site(folder)).roles().values():
        raise ValueError("Name the first instructor, with --instructor and a login of your choice.")
    site, checkout = Site.open(folder), Path(__file__).parents[2]
    with running.reserved(site, ip, port):
        installation.check_closed(site, checkout)
        click.echo(f"Installing the course in {site.root}")
        installation.install_python(site)
        installation.install_roles(site, checkout)
        variables = installation.prepare_data(site, data)
        _enrol(site, **newcomers)
        running.serve(site, ip, port, https, variables)


def _enrol(
    site: "Site", instructor: tuple[str, ...], student: tuple[str, ...], roster: Path | None
) -> None:
    from wristlab.grading.roster import read_roster
    from wristlab.hub.accounts import INSTRUCTOR, People, new_password
    from wristlab.hub.course import update_course

    people = People(site)
    rows = [{"id": login} for login in student] + (read_roster(roster) if roster else [])
    new = people.newcomers([row["id"] for row in rows], instructor)
    named = [login for login in new if login in (*instructor, *student)]
    for login in named:
        people.add(login, new[login], password := new_password())
        click.echo(f"Added the {new.pop(login)} {login}, with the password {password}")
    if new:
        click.echo(f"New on the roster: {len(new)}. Passwords go to {people.password_list}")
        with click.progressbar(new, label="Making accounts") as logins:
            for login in logins:
                people.add(login, new[login], people.listed_password(login))
    roles = {login.lower(): (login, role) for login, role in people.roles().items()}
    entered = [(row, *roles[row["id"].lower()]) for row in rows]
    students = [row | {"id": login} for row, login, role in entered if role != INSTRUCTOR]
    click.echo(update_course(site, students), nl=False)


def _people(folder: Path) -> "People":
    _require_root()
    from wristlab.hub.accounts import People
    from wristlab.hub.site import Site

    if not People(Site(folder)).roles():
        raise ValueError(f"There is no Hub in {folder}. Start one first, or give its --folder.")
    return People(Site.open(folder))


@hub.command()
@_class_options
def add(folder: Path, **newcomers: Any) -> None:
    """Add people, also while the Hub runs. Those already there keep their passwords."""
    if not any(newcomers.values()):
        raise click.UsageError("Give a --roster, a --student or an --instructor.")
    _enrol(_people(folder).site, **newcomers)


@hub.command()
@_folder
@click.argument("login")
@click.option("--ask", is_flag=True, help="Type the password, instead of having one made.")
def password(folder: Path, login: str, ask: bool) -> None:
    """Give someone a new password."""
    from wristlab.hub.accounts import new_password

    people = _people(folder)
    login = people.require(login)
    typed = ask and click.prompt("New password", hide_input=True, confirmation_prompt=True)
    people.set_password(login, chosen := typed or new_password())
    click.echo(f"The password of {login} is {'changed' if ask else f'now {chosen}'}")


@hub.command()
@_folder
@click.argument("login")
def remove(folder: Path, login: str) -> None:
    """Stop someone logging in. Their files and marks stay."""
    people = _people(folder)
    people.remove(login := people.require(login))
    click.echo(f"{login} can no longer log in. To end a session that is open, restart the Hub.")


COMMANDS = [hub]
