"""The linear model that the forest is compared with."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

_BLOCK_ROWS = 10_000


class BlockScaler(StandardScaler):
    """A `StandardScaler` fitted a block at a time. All at once takes twice X's memory."""

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X[:_BLOCK_ROWS])
        for start in range(_BLOCK_ROWS, len(X), _BLOCK_ROWS):
            self.partial_fit(X[start : start + _BLOCK_ROWS])
        return self


class OneThreadPipeline(Pipeline):
    """A `Pipeline` fitted on one thread.

    The solver multiplies many small matrices. On a busy machine, threads that wait for each other
    at every product make that ten times slower.
    """

    @threadpool_limits.wrap(limits=1)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        return super().fit(X, y, **params)


def make_logistic(class_weight: str | None = None, C: float = np.inf) -> Pipeline:
    """Standardise, then multinomial logistic regression, unpenalised unless `C` is finite.

    `class_weight="balanced"` gives every class the same total weight.
    """
    regression = LogisticRegression(C=C, class_weight=class_weight, max_iter=5000)
    return OneThreadPipeline(
        [("standardscaler", BlockScaler()), ("logisticregression", regression)]
    )
