"""The baseline study: five methods, trained on some people and scored on the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import utils
from wristdata import FeatureTable
from wristdata.progress import progress_bar
from wristlab.study.logistic import make_logistic
from wristlab.study.pipeline import FEW_FEATURES, ActivityModel
from wristlab.study.scores import score_table
from wristlab.study.splits import fold_people, split_people

METHODS = ("forest", "forest+mode", "forest+hmm", "logistic", "logistic+hmm")


@dataclass(frozen=True)
class Baseline:
    """What `run_baseline` and `run_folds` found.

    `predictions` has a row for every recorded window of the tested people, indexed by its row in
    the table, and the columns pid, time, true (missing where unannotated) and one for each method.
    `test_people` and the HMMs' `weights` have an entry for each fold.
    """

    predictions: pd.DataFrame
    test_people: list[list[str]]
    weights: list[dict[str, float]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each method: see `score_table`."""
        rows = self.predictions
        return score_table(rows["true"], rows[list(METHODS)], rows["pid"])


def run_baseline(table: FeatureTable, test_people: Iterable[str] | None = None) -> Baseline:
    """Test on `test_people`, by default the last third, after training on everyone else."""
    return _run(table, [split_people(pd.unique(table.pid), test_people)[1]])


def run_folds(table: FeatureTable, folds: int = 5) -> Baseline:
    """Test on every `folds`-th person in turn, and pool the predictions."""
    return _run(table, fold_people(pd.unique(table.pid), folds))


def _run(table: FeatureTable, test_people: Sequence[list[str]]) -> Baseline:
    # Many features can separate the classes perfectly, and then no unpenalised fit exists.
    logistic = make_logistic(C=np.inf if table.X.shape[1] <= FEW_FEATURES else 0.1)
    logistic.set_params(standardscaler__copy=False)  # it is given only copies of the table's rows
    classifiers = {"forest": None, "logistic": logistic}
    frames = []
    weights: list[dict[str, float]] = []
    with progress_bar("Training", len(classifiers) * len(test_people), "model") as bar:
        for people in test_people:
            test = pd.Index(table.pid).isin(people)
            pid, times = table.pid[test], table.T[test]
            columns = {"pid": pid, "time": times, "true": table.y[test]}
            train = ~test & table.annotated
            weights.append({})
            for name, classifier in classifiers.items():
                model = ActivityModel(classifier)  # frees the last one: a forest is large
                model.fit(
                    table.X[train], table.y[train], groups=table.pid[train], times=table.T[train]
                )
                proba = model.predict_proba(table.X[test])
                columns[name] = model.classes_[proba.argmax(axis=1)]
                columns[f"{name}+hmm"] = model.decode(proba, groups=pid, times=times)
                weights[-1][f"{name}+hmm"] = model.weight_
                bar.update()
            columns["forest+mode"] = utils.rolling_mode(times, columns["forest"], groups=pid)
            frames.append(pd.DataFrame(columns, index=np.flatnonzero(test)))
    predictions = pd.concat(frames).sort_index()[["pid", "time", "true", *METHODS]]
    return Baseline(predictions, list(test_people), weights)
