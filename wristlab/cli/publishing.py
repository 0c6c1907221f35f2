from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("chapters", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing; fail on stale, failing or leaked work.")
def build(chapters: tuple[str, ...], check: bool) -> None:
    """Generate release/ and solutions/ from source/."""
    from wristlab.publishing import build as building

    root, names = Path.cwd(), list(chapters)
    if not check:
        changed = building.build(root, names)
        click.echo("\n".join(f"Updated {path}" for path in changed) or "Already up to date.")
        return
    building.require_fresh(root, names)
    click.echo("Up to date, and nothing leaks. Running the solutions...")
    building.run_solutions(root, names)
    click.echo("Every solution runs.")


@click.command("export-student")
@click.argument("folder", type=FOLDER)
def export_student(folder: Path) -> None:
    """Write an edition without answers, to publish.

    Run it again on the same FOLDER to update that edition.
    """
    from wristlab.publishing.student_edition import export

    count = export(Path.cwd(), folder)
    click.echo(f"Wrote {count} files to {folder}, and found no answer or hidden test in them.")


@click.command()
@click.argument("folder", type=FOLDER, default="site")
def site(folder: Path) -> None:
    """Build the static course site, without answers."""
    from wristlab.publishing.site import build_site

    click.echo("Running the lessons...")
    build_site(Path.cwd(), folder)
    click.echo(f"The site is in {folder / 'index.html'}")


COMMANDS = [build, export_student, site]
