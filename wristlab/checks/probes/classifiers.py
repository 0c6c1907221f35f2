"""Drivers for exercises that draw at random, or that are handed a model to call."""

from collections.abc import Callable
from typing import Any

import numpy as np

CALLS = 150  # a fair draw from up to 16 rows then misses none, but for a chance below 1e-15


def draw_many_bags(answer: Callable, y: np.ndarray) -> Any:
    """Describe the bags of rows that `answer(y, rng)` draws, in ways that owe nothing to luck."""
    rng = np.random.default_rng(0)
    bags = []
    for _ in range(CALLS):
        if (result := answer(y.copy(), rng)) is None:
            return None
        bag = np.asarray(result)
        if bag.ndim != 1 or bag.dtype.kind not in "iuf" or (bag % 1).any():
            raise TypeError("Return one flat array of row numbers.")
        bags.append(np.sort(bag).astype(int))
    if all(np.array_equal(bag, bags[0]) for bag in bags):
        only_labels = set(bags[0]) == set(y)
        return "labels, not row numbers" if only_labels else "the same rows on every call"

    labels, codes = np.unique(y, return_inverse=True)
    sizes = {tuple(np.bincount(codes[bag], minlength=len(labels))) for bag in bags}
    repeated = np.concatenate([bag[1:][np.diff(bag) == 0] for bag in bags])
    return {
        "draws of each class": sizes.pop() if len(sizes) == 1 else "not the same in every bag",
        "classes in which a row is sometimes drawn twice": np.unique(y[repeated]),
        "rows that are never drawn": np.setdiff1d(np.arange(len(y)), np.concatenate(bags)),
    }


def with_linear_rule(
    answer: Callable, weights: np.ndarray, X: np.ndarray, y: np.ndarray, order: np.ndarray
) -> Any:
    """Hand `answer` a `predict` that says 1 where `X @ weights` is positive, and otherwise 0."""
    return answer(lambda rows: (np.asarray(rows) @ weights > 0).astype(int), X, y, order)


def with_two_neighbours(
    answer: Callable, X: np.ndarray, y: np.ndarray, pid: np.ndarray, k: int
) -> Any:
    """Hand `answer` a `fit_predict` in which the two nearest training windows have a vote each."""

    def fit_predict(X_train: np.ndarray, y_train: np.ndarray, X_new: np.ndarray) -> np.ndarray:
        if len(X_train) != len(y_train):
            raise ValueError(f"X_train has {len(X_train)} rows, but y_train has {len(y_train)}.")
        distance = np.linalg.norm(np.asarray(X_new)[:, None] - np.asarray(X_train), axis=2)
        voters = np.asarray(y_train)[distance.argsort(axis=1)[:, :2]]
        return (voters[:, :, None] == np.arange(k)).mean(axis=1)

    return answer(fit_predict, X, y, pid, k)
