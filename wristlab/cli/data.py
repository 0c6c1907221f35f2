"""`wristlab data`: get recordings, look into one, and prepare a dataset ahead of a class."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)
_POSITIVE = click.FloatRange(min=0, min_open=True)
_jobs = click.option(
    "--jobs", type=click.IntRange(min=1), help="How many people to work on at once."
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Options for what a recording cannot say itself: timezone, units and dayfirst."""
    for option in (
        click.option(
            "--dayfirst/--monthfirst", default=None, help="How to read a date like 01/02/2024."
        ),
        click.option(
            "--units", type=click.Choice(["g", "m/s2", "mg"]), help="Found by itself if not given."
        ),
        click.option("--timezone", help="Where it was recorded, such as Europe/London."),
    ):
        command = option(command)
    return command


@click.group()
def data() -> None:
    """Get, inspect and prepare recordings."""


@data.command()
@click.argument("folder", type=_FOLDER)
@click.option("--people", type=int, help="How many people.  [default: as the default data]")
@click.option("--hours", type=float, help="Hours for each person.")
@click.option("--rate", "--sample-rate", "sample_rate", type=int, help="Samples a second.")
@click.option("--seed", type=int, help="Another seed gives other people.")
@_jobs
def simulate(folder: Path, jobs: int | None, **settings: Any) -> None:
    """Write simulated recordings to FOLDER. An interrupted run goes on where it stopped."""
    from wristdata.simulator import simulate_dataset

    given = {name: value for name, value in settings.items() if value is not None}
    simulate_dataset(folder, n_jobs=jobs, **given)
    _say_how_to_use(folder)


@data.command()
@click.argument("name", type=click.Choice(["capture24", "wisdm"], case_sensitive=False))
@click.argument("folder", type=_FOLDER, required=False)
@click.option("--url", help="A mirror of the same archive.")
def fetch(name: str, folder: Path | None, url: str | None) -> None:
    """Download CAPTURE-24 (6.9 GB) or WISDM (0.3 GB) into FOLDER, or else the cache.

    A broken download goes on where it stopped. WISDM is then imported.
    """
    from wristdata.cache import cache_folder
    from wristdata.download import ARCHIVES, CAPTURE24_CREDIT, download

    folder = folder or cache_folder() / "downloads"
    archive = ARCHIVES[name]
    path = download(replace(archive, url=url or archive.url), folder)
    if name == "wisdm":
        _import_wisdm(path, folder / "wisdm")
    else:
        click.echo(CAPTURE24_CREDIT)
        _say_how_to_use(path)


@data.command("import-wisdm")
@click.argument("source", type=_EXISTING)
@click.argument("folder", type=_FOLDER)
def import_wisdm(source: Path, folder: Path) -> None:
    """Make a dataset in FOLDER from SOURCE, WISDM's own folder or zip."""
    _import_wisdm(source, folder)


@data.command()
@click.argument("file", type=_EXISTING)
@click.option("--winsec", type=_POSITIVE, default=30, show_default=True, help="Seconds a window.")
@reading_options
def inspect(file: Path, winsec: float, **options: Any) -> None:
    """Say what a recording holds: columns, units, rate, time zone, gaps and windows."""
    from collections import Counter

    from wristdata import Account
    from wristdata.reading import read_samples
    from wristdata.windowing import cut_windows

    account, annotations = Account(), Counter[str | None]()
    for block in cut_windows(read_samples(file, account, **options), account, winsec, None):
        annotations.update(block.Y)
    click.echo(account)
    if "annotation" in account.columns:
        annotated = account.windows - annotations.pop(None, 0)
        click.echo(f"Annotated:  {annotated:,} windows, with {len(annotations)} annotations")


@data.command()
@click.argument("dataset", type=_EXISTING, required=False)
@click.option("--people", help="Only these, such as P001,P005-P009.")
@click.option(
    "--features",
    type=click.Choice(["basic", "rich"]),
    multiple=True,
    default=["basic", "rich"],
    show_default=True,
    help="Which features to extract; may be repeated.",
)
@click.option("--windows", is_flag=True, help="Also store every window (11 GB for CAPTURE-24).")
@_jobs
@click.option("--scheduler", help="Address of a Dask scheduler, whose workers then do the work.")
def prepare(
    dataset: Path | None,
    people: str | None,
    features: tuple[str, ...],
    windows: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Fill the cache for DATASET, so that lessons and commands start at once.

    DATASET defaults to $WRISTLAB_DATA, or else the simulated data. An interrupted run goes on
    where it stopped.
    """
    from collections import Counter

    from wristdata import open_dataset
    from wristdata.cache import cache_folder

    chosen = open_dataset(dataset, people)
    with _cluster(scheduler):
        chosen.prepare(features, n_jobs=jobs)
        if windows:
            chosen.windows(n_jobs=jobs)
    table = chosen.table(features[0])
    click.echo(
        f"{chosen.name}: {len(chosen.people)} people at {table.sample_rate:g} Hz, "
        f"{len(table):,} windows, {table.annotated.sum():,} of them annotated."
    )
    dropped = sum((Counter(account.dropped) for account in table.accounts.values()), Counter())
    for reason, count in dropped.items():
        click.echo(f"Left out: {count:,} ({reason})")
    click.echo(f"Cache: {cache_folder()}")


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs Dask: pip install -e ".[cluster]"') from None
    with Client(scheduler), parallel_config(backend="dask", n_jobs=-1):
        yield


def _import_wisdm(source: Path, folder: Path) -> None:
    from wristdata import wisdm

    for account in wisdm.import_wisdm(source, folder):
        click.echo(account)
    click.echo(f"\n{wisdm.ABOUT['credit']}\n{wisdm.ABOUT['caveat']}\n")
    _say_how_to_use(folder)


def _say_how_to_use(dataset: Path) -> None:
    click.echo(f"The dataset is {dataset.absolute()}")
    click.echo(
        "Give that path to --data, or set WRISTLAB_DATA to it for every notebook and command."
    )


COMMANDS = [data]
