"""A classifier and the hidden Markov model that smooths it, trained and used as one."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted

import utils
from wristlab.study.forest import BalancedForest
from wristlab.study.scores import macro_f1
from wristlab.study.splits import out_of_fold_proba

WEIGHTS = (1.0, 2.0, 0.5, 4.0, 0.25)  # the first of equals wins, so the mildest come first
_TRIAL_ROWS = 20_000  # ample for a copy of the classifier that only shows what errors it makes


class ActivityModel(BaseEstimator):
    """Classify each window, then decode the probabilities with a hidden Markov model.

    Give every method ALL recorded windows, with a missing label where there is no annotation.
    `classifier` is any scikit-learn classifier, by default a `BalancedForest`. `weight` is the
    power to which its probabilities are raised in decoding; None chooses it in `fit`.

    Attributes after `fit`:
        classifier_: the fitted classifier. Its classes are positions in `classes_`.
        classes_: (k,) sorted labels, the columns of all probabilities.
        hmm_: the result of `utils.train_hmm`.
        weight_: the weight in use.
    """

    def __init__(self, classifier: BaseEstimator | None = None, weight: float | None = None):
        self.classifier = classifier
        self.weight = weight

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike, times: ArrayLike) -> Self:
        """Learn from features (n, f), labels (n,), people (n,) and window starts (n,).

        The HMM and the weight are learned from predictions for people whom the classifier did
        not see. It does better on those it has seen, and would be trusted too much.
        """
        check_consistent_length(X, y, groups, times)
        codes, self.classes_ = pd.factorize(np.asarray(y, dtype=object), sort=True)
        if len(self.classes_) < 2:
            raise ValueError(
                "Training needs annotated windows of at least two activities, "
                f"but found {self.classes_.tolist() or 'none'}."
            )
        known = codes >= 0
        features, codes = np.asarray(X)[known], codes[known]
        person, starts = pd.factorize(np.asarray(groups)[known])[0], pd.Index(times)[known]
        # With one person to learn from, ten stretches of their recording stand in for people.
        units = person if person.any() else np.arange(len(codes)) * 10 // len(codes)

        self.classifier_ = BalancedForest() if self.classifier is None else clone(self.classifier)
        if isinstance(self.classifier_, BalancedForest):
            unseen = self.classifier_.set_params(oob=True).fit(features, codes, units).oob_proba_
        else:
            unseen = out_of_fold_proba(
                self.classifier_, features, codes, units, folds=3, max_rows=_TRIAL_ROWS
            )
            self.classifier_.fit(features, codes)

        sequences = {"groups": person, "times": starts}
        hmm = utils.train_hmm(unseen, codes, np.arange(len(self.classes_)), **sequences)

        def score(weight: float) -> float:
            return macro_f1(codes, utils.viterbi(unseen, hmm, weight=weight, **sequences))

        self.weight_ = max(WEIGHTS, key=score) if self.weight is None else self.weight
        self.hmm_ = {**hmm, "labels": self.classes_}
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The classifier's own, unsmoothed probabilities (n, k)."""
        check_is_fitted(self)
        return self.classifier_.predict_proba(np.asarray(X))

    def decode(self, proba: ArrayLike, *, groups: ArrayLike | None, times: ArrayLike) -> np.ndarray:
        """The likeliest sequence of labels (n,), given the result of `predict_proba`."""
        return utils.viterbi(proba, self.hmm_, groups=groups, times=times, weight=self.weight_)

    def predict(self, X: ArrayLike, *, groups: ArrayLike | None, times: ArrayLike) -> np.ndarray:
        """Smoothed labels (n,). `groups` may be None for one person's recording."""
        return self.decode(self.predict_proba(X), groups=groups, times=times)

    def posteriors(self, X: ArrayLike, *, groups: ArrayLike | None, times: ArrayLike) -> np.ndarray:
        """Smoothed probabilities (n, k)."""
        proba = self.predict_proba(X)
        return utils.posteriors(proba, self.hmm_, groups=groups, times=times, weight=self.weight_)
