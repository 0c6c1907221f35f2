"""`wristlab baseline`: compare the five methods on people whom they were not trained on."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--data",
    metavar="DIR_OR_ZIP",
    help="A dataset in CAPTURE-24's layout.  [default: $WRISTLAB_DATA, else simulated data]",
)
@click.option("--people", metavar="IDS", help="Use only these people, such as P001-P020,P031.")
@click.option("--test", metavar="IDS", help="The people to test on.  [default: the last third]")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help="Test on everyone, every Nth person at a time, and pool the predictions.",
)
@click.option(
    "--features", type=click.Choice(["basic", "rich"]), default="basic", show_default=True
)
@click.option("--scheme", help="The dictionary's label scheme.  [default: Willetts2018, if there]")
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the results to this file.",
)
def baseline(
    data: str | None,
    people: str | None,
    test: str | None,
    folds: int | None,
    features: str,
    scheme: str | None,
    json_file: Path | None,
) -> None:
    """Score a forest and logistic regression, with and without smoothing."""
    if test is not None and folds:
        raise click.UsageError("--folds tests on everyone, so it cannot be used with --test.")
    if json_file and not json_file.parent.is_dir():
        raise ValueError(f"Cannot write {json_file}: there is no folder {json_file.parent}.")

    from wristdata import open_dataset
    from wristdata.tables import choose_people
    from wristlab import study
    from wristlab.study.report import as_json, as_text

    dataset = open_dataset(data, people)
    test_people = None if test is None else choose_people(test, dataset.people)
    # An impossible split is refused now, not after the recordings have been read.
    if folds:
        study.fold_people(dataset.people, folds)
    else:
        study.split_people(dataset.people, test_people)

    table = dataset.table(features, scheme)
    result = study.run_folds(table, folds) if folds else study.run_baseline(table, test_people)
    click.echo(as_text(dataset, table, result))
    if json_file:
        json_file.write_text(as_json(dataset, table, result), encoding="utf-8")


COMMANDS = [baseline]
