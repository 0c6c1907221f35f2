"""Scores of predicted against true labels.

Unannotated windows (a missing true label) are dropped here and nowhere earlier. Macro averages
run over the classes that occur in the truth: a class that nobody did has no recall to average,
and predicting it counts as a miss of the class that was true.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_RESAMPLES = 2000


def macro_f1(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The mean F1 of the classes that occur in `y_true`."""
    return float(_macro_f1(_count(y_true, y_pred)[0][0]))


def kappa(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Cohen's kappa: 0 is chance agreement, 1 is perfect. NaN if there is only one label."""
    return float(_kappa(_count(y_true, y_pred)[0][0]))


def accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of annotated windows that are right."""
    return float(_accuracy(_count(y_true, y_pred)[0][0]))


def class_report(y_true: ArrayLike, y_pred: ArrayLike) -> pd.DataFrame:
    """Columns precision, recall, f1 and support; a row for each class that occurs in `y_true`.

    A class that is never predicted has precision 0.
    """
    (counts,), labels = _count(y_true, y_pred)
    hits, support = counts.diagonal(), counts.sum(axis=1)
    report = pd.DataFrame(
        {
            "precision": hits / np.maximum(counts.sum(axis=0), 1),
            "recall": hits / np.maximum(support, 1),
            "f1": _f1(counts),
            "support": support,
        },
        index=pd.Index(labels, name="label"),
    )
    return report[support > 0]


def confusion_table(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: Sequence | None = None,
    *,
    normalize: bool = False,
) -> pd.DataFrame:
    """The confusion matrix: a row for each true label, a column for each predicted one.

    `labels` sets their order. With `normalize`, each row that has any windows sums to 1.
    """
    (counts,), found = _count(y_true, y_pred)
    table = pd.DataFrame(counts, index=found, columns=found)
    if labels is not None:
        if unlisted := [label for label in found if label not in list(labels)]:
            raise ValueError(f"`labels` lacks {unlisted}.")
        table = table.reindex(index=labels, columns=labels, fill_value=0)
    if normalize:
        table = table.div(table.sum(axis=1).clip(lower=1), axis=0)
    return table.rename_axis(index="true", columns="predicted")


def bootstrap_interval(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    groups: ArrayLike,
    *,
    score: str = "macro_f1",
    versus: ArrayLike | None = None,
    level: float = 0.95,
    n_resamples: int = _RESAMPLES,
    seed: int = 0,
) -> tuple[float, float]:
    """A percentile interval for the pooled `score`: "macro_f1", "kappa" or "accuracy".

    Whole people (`groups`) are drawn with replacement, since one person's windows are not
    independent. With `versus`, another method's predictions, the interval is for the paired
    difference, `y_pred` minus `versus`. One person gives no interval: (nan, nan).
    """
    if score not in SCORES:
        raise ValueError(f"Unknown score {score!r}: choose from {', '.join(SCORES)}.")
    values = SCORES[score](_resample(_count(y_true, y_pred, groups)[0], n_resamples, seed))
    if versus is not None:
        values -= SCORES[score](_resample(_count(y_true, versus, groups)[0], n_resamples, seed))
    return _interval(values, level)


def score_table(
    y_true: ArrayLike, predictions: Mapping[str, ArrayLike] | pd.DataFrame, groups: ArrayLike
) -> pd.DataFrame:
    """A row for each method in `predictions`, and the columns macro_f1, kappa and accuracy.

    Each is followed by the ends of its 95% `bootstrap_interval`: macro_f1_low, macro_f1_high...
    """
    rows: dict[str, dict[str, float]] = {}
    for method, y_pred in predictions.items():
        counts, _ = _count(y_true, y_pred, groups)
        resampled, row = _resample(counts), rows.setdefault(str(method), {})
        for name, score in SCORES.items():
            row[name] = float(score(counts.sum(axis=0)))
            row[f"{name}_low"], row[f"{name}_high"] = _interval(score(resampled))
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def _resample(counts: np.ndarray, n_resamples: int = _RESAMPLES, seed: int = 0) -> np.ndarray:
    """Counts (people, k, k) -> pooled counts (resamples, k, k). One person gives none."""
    people = len(counts)
    rng = np.random.default_rng(seed)
    draws = rng.multinomial(people, [1 / people] * people, n_resamples if people > 1 else 0)
    return np.tensordot(draws.astype(float), counts, axes=1)


def _interval(values: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    if np.isnan(values).all():
        return np.nan, np.nan
    low, high = np.nanquantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def _count(
    y_true: ArrayLike, y_pred: ArrayLike, groups: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Confusion counts (people, k, k) of the annotated windows, and the k sorted labels."""
    truth, predicted = np.asarray(y_true, dtype=object), np.asarray(y_pred, dtype=object)
    person = np.zeros(truth.shape, dtype=int) if groups is None else np.asarray(groups)
    if truth.ndim != 1 or not truth.shape == predicted.shape == person.shape:
        shapes = f"y_true {truth.shape}, y_pred {predicted.shape}"
        shapes += "" if groups is None else f", groups {person.shape}"
        raise ValueError(f"Expected one value for each window, got shapes {shapes}.")
    annotated = pd.notna(truth)
    if not annotated.any():
        raise ValueError("There is no annotated window to score.")
    codes, labels = pd.factorize(np.r_[truth[annotated], predicted[annotated]], sort=True)
    if (codes < 0).any():
        raise ValueError(f"{(codes < 0).sum()} annotated windows have no prediction.")
    person_codes, people = pd.factorize(person[annotated], sort=True)
    shape = (len(people), len(labels), len(labels))
    cells = np.ravel_multi_index((person_codes, *codes.reshape(2, -1)), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape), labels


# The functions below take counts (..., k, k), so that one call scores every bootstrap resample.


def _f1(counts: np.ndarray) -> np.ndarray:
    hits = counts.diagonal(axis1=-2, axis2=-1)
    return 2 * hits / np.maximum(counts.sum(axis=-1) + counts.sum(axis=-2), 1)


def _macro_f1(counts: np.ndarray) -> np.ndarray:
    return _f1(counts).mean(axis=-1, where=counts.sum(axis=-1) > 0)


def _accuracy(counts: np.ndarray) -> np.ndarray:
    return counts.trace(axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1))


def _kappa(counts: np.ndarray) -> np.ndarray:
    chance = np.vecdot(counts.sum(axis=-1), counts.sum(axis=-2)) / counts.sum(axis=(-2, -1)) ** 2
    return (_accuracy(counts) - chance) / np.where(chance < 1, 1 - chance, np.nan)


SCORES = {"macro_f1": _macro_f1, "kappa": _kappa, "accuracy": _accuracy}
