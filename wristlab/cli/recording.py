"""`wristlab train` and `wristlab classify`: label a recording of your own."""

from pathlib import Path
from typing import Any

import click

from wristlab.cli.data import reading_options

_MODEL = Path("wristlab-model.npz")
_overwrite = click.option("--overwrite", is_flag=True, help="Replace what is already there.")


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A dataset's folder or zip.  [default: $WRISTLAB_DATA, or else the simulated data]",
)
@click.option("--people", help="Only these, such as P001,P005-P009.")
@click.option("--scheme", help="Which of the dictionary's sets of labels, such as Walmsley2020.")
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default=_MODEL,
    show_default=True,
    help="Where to save the model.",
)
@_overwrite
def train(
    data: Path | None, people: str | None, scheme: str | None, out: Path, overwrite: bool
) -> None:
    """Train a model on annotated recordings, and save it for `classify`."""
    from wristdata import open_dataset
    from wristlab.study.saved_model import refuse_to_replace, train_model

    if not overwrite:
        refuse_to_replace(out)
    model = train_model(open_dataset(data, people), scheme)
    model.save(out, overwrite=overwrite)
    click.echo(f"{model}\nSaved as {out}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"A file from `train`.  [default: {_MODEL} if it is here, or else train one now]",
)
@click.option(
    "--out",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.  [default: FILE's name with -activity, here]",
)
@reading_options
@_overwrite
def classify(
    file: Path, model: Path | None, out: Path | None, overwrite: bool, **reading: Any
) -> None:
    """Label each window of FILE, and write daily minutes and a picture of each day."""
    import matplotlib

    from wristdata import open_dataset
    from wristlab.study.classifying import check_folder, classify_recording
    from wristlab.study.saved_model import SavedModel, train_model

    matplotlib.use("agg")
    out = out or Path(f"{Path(file.name.removesuffix('.gz')).stem}-activity")
    check_folder(out, overwrite)
    if model or _MODEL.exists():
        click.echo(f"{'Model:':12}{model or _MODEL}")
        trained = SavedModel.load(model or _MODEL)
    else:
        click.echo("Training a model for this run. `wristlab train` saves one to use again.")
        trained = train_model(open_dataset())
    result = classify_recording(file, trained, **reading)
    result.save(out, overwrite=overwrite)
    click.echo(f"{result}\n\nThe results are in {out}")


COMMANDS = [train, classify]
