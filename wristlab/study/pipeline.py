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

FEW_FEATURES = 20
WEIGHTS = (0.5, 1.0, 2.0, 4.0)
_FOLDS = 3
_TRIAL_ROWS = 20_000  # ample for a copy of the classifier that only shows what errors it makes


class ActivityModel(BaseEstimator):
    """Classify each window, then decode the probabilities with a hidden Markov model.

    Give every method ALL recorded windows, with a missing label where there is no annotation.
    `classifier` is any scikit-learn classifier, by default a `BalancedForest`, with contrasts if
    there are more than FEW_FEATURES. `weight` is the power to which its probabilities are raised
    in decoding; None chooses it in `fit`.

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
        known = slice(None) if codes.min() >= 0 else codes >= 0  # a slice spares a copy of X
        features, codes = np.asarray(X)[known], codes[known]
        person, starts = pd.factorize(np.asarray(groups)[known])[0], pd.Index(times)[known]
        # With one person to learn from, ten stretches of their recording stand in for people.
        units = person if person.any() else np.arange(len(codes)) * 10 // len(codes)

        unseen = self._fit_classifier(features, codes, units)

        def train_hmm(rows: np.ndarray | slice) -> dict[str, np.ndarray]:
            return utils.train_hmm(
                unseen[rows], codes[rows], np.arange(len(self.classes_)),
                groups=person[rows], times=starts[rows],
            )  # fmt: skip

        def best_weight() -> float:
            paths = {weight: np.empty_like(codes) for weight in WEIGHTS}
            for fold in np.unique(units % _FOLDS):
                # The transitions, too, must be new to the people who are decoded.
                rows = units % _FOLDS == fold
                hmm, sequences = train_hmm(~rows), {"groups": person[rows], "times": starts[rows]}
                for weight, path in paths.items():
                    path[rows] = utils.viterbi(unseen[rows], hmm, weight=weight, **sequences)
            return _peak([macro_f1(codes, path) for path in paths.values()])

        self.weight_ = best_weight() if self.weight is None else self.weight
        self.hmm_ = {**train_hmm(slice(None)), "labels": self.classes_}
        return self

    def _fit_classifier(self, X: np.ndarray, codes: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Returns each row's probabilities (n, k) from a classifier that did not see its person."""
        default = BalancedForest(contrasts=X.shape[1] > FEW_FEATURES)
        self.classifier_ = model = default if self.classifier is None else clone(self.classifier)
        if not isinstance(model, BalancedForest):
            unseen = out_of_fold_proba(model, X, codes, units, _FOLDS, max_rows=_TRIAL_ROWS)
            model.fit(X, codes)
            return unseen
        model.set_params(oob=True).fit(X, codes, units)
        # Only one team votes on each person, and a few voters give zeros that the whole forest
        # would not. One more, undecided voter makes up for that.
        voters = model.n_estimators / len(model.directions_)
        return (voters * model.oob_proba_ + 1 / len(self.classes_)) / (voters + 1)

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


def _peak(scores: list[float]) -> float:
    """The weight at the top of a parabola through the scores of WEIGHTS, on a log scale.

    One bout more or less can decide which of two scores is higher. The curve heeds all four.
    """
    if np.ptp(scores) == 0:
        return 1.0
    curve = np.polynomial.Polynomial.fit(np.log(WEIGHTS), scores, deg=2)
    candidates = np.geomspace(WEIGHTS[0], WEIGHTS[-1], 13).round(1)
    return float(candidates[curve(np.log(candidates)).argmax()])
