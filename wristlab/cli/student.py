import os
import subprocess
import sys
from pathlib import Path

import click

workspace_option = click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for your own copy of the course.  [default: work]",
)


@click.command(context_settings={"ignore_unknown_options": True})
@workspace_option
@click.option("--no-lab", is_flag=True, help="Prepare everything, but do not open JupyterLab.")
@click.argument("lab_options", nargs=-1, type=click.UNPROCESSED)
def start(work: Path | None, no_lab: bool, lab_options: tuple[str, ...]) -> None:
    """Prepare the data, copy the course to work/, and open it.

    Your edits are never overwritten. Other options, such as --port, go to JupyterLab.
    """
    from wristlab import workspace

    work = (work or workspace.default_workspace()).resolve()
    for variable in ("WRISTLAB_DATA", "WRISTLAB_CACHE"):
        if os.environ.get(variable):  # each notebook runs in a folder of its own
            os.environ[variable] = str(Path(os.environ[variable]).expanduser().resolve())
    # In a process of its own, so that the server does not hold on to its memory.
    if failure := subprocess.call([sys.executable, "-m", "wristlab", "data", "prepare"]):
        sys.exit(failure)

    delivery = workspace.deliver(workspace.course_folder(), work)
    click.echo(f"Your copy of the course is in {work}")
    for name in delivery.updated:
        click.echo(f"Updated {name}, which you had not changed.")
    for name in delivery.outdated:
        click.echo(
            f"Kept your {name}. For its newer version, with a backup of yours, run: "
            f"wristlab reset {name.split('/')[0]}"
        )
    if no_lab:
        return

    from jupyterlab.labapp import LabApp

    os.chdir(work)
    options = [f"--LabApp.default_url=/lab/tree/{workspace.FIRST_NOTEBOOK}", *lab_options]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        options.append("--ServerApp.allow_root=True")
    LabApp.launch_instance(options)


@click.command()
@click.argument("chapter")
@workspace_option
def reset(chapter: str, work: Path | None) -> None:
    """Start one chapter afresh, keeping a backup of your work."""
    from wristlab import workspace

    work = work or workspace.default_workspace()
    backup = workspace.reset(workspace.course_folder(), work, chapter)
    click.echo(f"Your work is in {backup}. If the chapter is open, reload it from disk.")


COMMANDS = [start, reset]
