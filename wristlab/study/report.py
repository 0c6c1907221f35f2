"""The baseline's results, for a terminal and for other programs."""

import json
import textwrap

import pandas as pd

from wristdata import Dataset, FeatureTable
from wristlab.study.baseline import METHODS, Baseline
from wristlab.study.scores import SCORES, class_report, confusion_table

JSON_FORMAT = 1
_DETAILED = "forest+hmm"


def as_text(dataset: Dataset, table: FeatureTable, result: Baseline) -> str:
    """What was run, one method in detail, and then every method's scores with the data's caveat."""
    truth, predicted = result.predictions["true"], result.predictions[_DETAILED]
    tested = sum(map(len, result.test_people))
    if len(result.test_people) > 1:
        split = f"Tested on everyone, in {len(result.test_people)} folds by person, pooled"
    else:
        ids = ", ".join(result.test_people[0])
        split = f"Trained on {len(table.people) - tested}, tested on {tested} ({ids})"
    confusion = confusion_table(truth, predicted)
    numbers = range(1, len(confusion) + 1)
    confusion.index = [f"{number:>2} {label}" for number, label in zip(numbers, confusion.index)]
    confusion.columns = numbers
    sections = [
        textwrap.fill(
            f"{dataset.name}: {len(table.people)} people, {len(table):,} windows, "
            f"{len(table.names)} {table.features} features, {table.scheme} labels. "
            f"{split}: {truth.notna().sum():,} annotated windows.",
            width=80,
        ),
        f"{_DETAILED}, by activity\n"
        + class_report(truth, predicted).to_string(float_format="%.2f", index_names=False),
        f"{_DETAILED}, windows of each true (row) and predicted (column) activity\n"
        + confusion.to_string(),
        f"Scores{' (95% intervals over people)' if tested > 1 else ''}\n"
        + format_scores(result.scores).to_string(index_names=False),
        textwrap.fill(table.caveat, width=80),
    ]
    return "\n\n".join(filter(None, sections))


def format_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """A `score_table` as text, with each interval in brackets after its score."""

    def cell(row: pd.Series, name: str) -> str:
        value, low, high = row[[name, f"{name}_low", f"{name}_high"]]
        return f"{value:.3f}" + (f" ({low:.3f}-{high:.3f})" if pd.notna(low) else "")

    return pd.DataFrame({name: scores.apply(cell, axis=1, args=(name,)) for name in SCORES})


def as_json(dataset: Dataset, table: FeatureTable, result: Baseline) -> str:
    """Every method in detail. A value that is undefined is null. docs/method.md lists the keys."""
    truth = result.predictions["true"]
    scores = json.loads(result.scores.to_json(orient="index"))
    for method in METHODS:
        predicted = result.predictions[method]
        scores[method]["classes"] = class_report(truth, predicted).to_dict(orient="index")
        scores[method]["confusion"] = confusion_table(
            truth, predicted, table.labels
        ).values.tolist()
    report = {
        "format": JSON_FORMAT,
        "dataset": dataset.name,
        "simulated": dataset.simulated,
        "caveat": table.caveat,
        "features": table.features,
        "scheme": table.scheme,
        "labels": table.labels,
        "people": table.people,
        "test_people": result.test_people,
        "weights": result.weights,
        "scores": scores,
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"
