from pathlib import Path

import click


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
    if stale := building.pending_changes(root, names):
        raise ValueError("\n- ".join(["Stale; run `wristlab build`:", *map(str, stale)]))
    click.echo("Up to date, and nothing leaks. Running the solutions...")
    if failures := building.failing_solutions(root, names):
        raise ValueError("\n".join(failures))
    click.echo("Every solution runs.")


COMMANDS = [build]
