"""The linear model that the forest is compared with."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def make_logistic(class_weight: str | None = None, C: float = np.inf) -> Pipeline:
    """Standardise, then multinomial logistic regression, unpenalised unless `C` is finite.

    `class_weight="balanced"` gives every class the same total weight.
    """
    regression = LogisticRegression(C=C, class_weight=class_weight, max_iter=5000)
    return make_pipeline(StandardScaler(), regression)
