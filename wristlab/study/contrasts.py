"""Linear contrasts between classes, as extra columns for trees to split on.

A tree asks about one feature at a time. Where two activities differ a little in each of a hundred
features, one weighted sum of them all is a far better question.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sklearn.covariance import empirical_covariance, shrunk_covariance

_SHRINKAGE = 0.3  # one person's windows are alike, so there is less evidence than rows suggest
_MOST_ROWS = 5000  # of a class


def fit_contrasts(X: np.ndarray, class_rows: Sequence[np.ndarray]) -> np.ndarray:
    """Fisher's discriminant directions (f, m) for X (n, f), given the row numbers of each class.

    There is one for each pair of classes; if that is more than f, for the f closest pairs. Every
    class counts equally. A pair in which one class has no rows gets zeros.
    """
    width = X.shape[1]
    means, within = {}, np.zeros((width, width))
    for code, rows in enumerate(class_rows):
        if len(rows):
            sample = X[rows[:: -(-len(rows) // _MOST_ROWS)]].astype(float)
            means[code] = sample.mean(axis=0)
            within += empirical_covariance(sample - means[code], assume_centered=True)
    within /= len(means)
    scale = np.sqrt(within.diagonal() + np.var(list(means.values()), axis=0) + 1e-12)
    standardised = shrunk_covariance(within / np.outer(scale, scale), _SHRINKAGE)

    pairs = list(combinations(means, 2))
    gaps = np.reshape([(means[a] - means[b]) / scale for a, b in pairs], (-1, width))
    directions = np.linalg.solve(standardised + 1e-6 * np.eye(width), gaps.T).T
    closest = directions[np.argsort(np.vecdot(directions, gaps))[:width]] / scale
    count = min(width, len(class_rows) * (len(class_rows) - 1) // 2)
    return np.pad(closest, ((0, count - len(closest)), (0, 0))).T


def with_contrasts(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Features (n, f) float32 and directions (f, m) -> (n, f + m) float32."""
    return np.hstack([X, X @ directions], dtype=np.float32) if directions.size else X
