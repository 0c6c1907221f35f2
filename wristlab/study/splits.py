"""Who is trained on and who is tested. Nobody is ever on both sides."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone


def split_people(
    people: Iterable[str], test: Iterable[str] | None = None
) -> tuple[list[str], list[str]]:
    """Sorted ids to train on and to test on. By default the last third is tested, rounded up."""
    everyone = _sorted_ids(people)
    held_out = everyone[2 * len(everyone) // 3 :] if test is None else _sorted_ids(test)
    if unknown := [person for person in held_out if person not in everyone]:
        raise ValueError(
            f"Cannot test on {', '.join(unknown)}: not among the people ({', '.join(everyone)})."
        )
    train = [person for person in everyone if person not in held_out]
    if not train or not held_out:
        raise ValueError(
            "A split needs at least one person to train on and one to test on, "
            f"but there would be {len(train)} and {len(held_out)}."
        )
    return train, held_out


def fold_people(people: Iterable, folds: int = 5) -> list[list]:
    """The test people of each fold: every `folds`-th person in id order."""
    everyone = _sorted_ids(people)
    if not 2 <= folds <= len(everyone):
        raise ValueError(
            f"Cannot make {folds} folds of {len(everyone)} people: "
            "there must be at least two folds, and a person for each."
        )
    return [everyone[fold::folds] for fold in range(folds)]


def out_of_fold_proba(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike,
    folds: int = 5,
    *,
    max_rows: int | None = None,
) -> np.ndarray:
    """Probabilities (n, k) for each row, from a copy of `model` that never saw that person.

    Columns follow the sorted labels. Unannotated rows are predicted but not trained on. A class
    that only the held-out people did gets probability 0. To save time, each copy can be trained
    on at most `max_rows` rows, evenly spaced.
    """
    features = np.asarray(X)
    codes, labels = pd.factorize(np.asarray(y, dtype=object), sort=True)
    person, people = pd.factorize(np.asarray(groups), sort=True)
    proba = np.zeros((len(codes), len(labels)))
    for fold in fold_people(range(len(people)), max(2, min(folds, len(people)))):
        held_out = np.isin(person, fold)
        train = np.flatnonzero(~held_out & (codes >= 0))
        if max_rows and len(train) > max_rows:
            train = train[np.linspace(0, len(train) - 1, max_rows, dtype=int)]
        seen = np.unique(codes[train])
        if len(seen) > 1:
            fitted = clone(model).fit(features[train], codes[train])
            proba[np.ix_(held_out, seen)] = fitted.predict_proba(features[held_out])
        else:
            proba[np.ix_(held_out, seen)] = 1
    return proba


def _sorted_ids(people: Iterable) -> list:
    return sorted(set(np.asarray([people] if isinstance(people, str) else list(people)).tolist()))
