"""A balanced random forest whose out-of-bag probabilities really are out of bag."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

_PEOPLE_FOLDS = 5
_VOTING_ROWS = 16_384  # a batch's rows and votes stay in cache while every tree visits them


class BalancedForest(ClassifierMixin, BaseEstimator):
    """Each tree learns from an equal number of rows of every class, drawn with replacement.

    That number is the size of the rarest class, as in imbalanced-learn's
    `BalancedRandomForestClassifier`, but within two bounds. A tree draws at most `max_samples`
    rows in all, which limits time and memory. And a class of a few windows does not starve the
    others: they still give `min_per_class` rows, and its own are weighted up to match.

    Attributes after `fit`:
        classes_: (k,) sorted labels, the columns of all probabilities.
        estimators_: the trees. Their classes are positions in `classes_`.
        oob_proba_: (n, k) mean vote on each training row of the trees that did not draw it, or
            NaN where every tree did. If `fit` was given `groups`, of the trees that saw nothing
            of that row's person. Not computed if `oob` is false.
        feature_importances_: (f,) mean decrease in impurity, summing to 1.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: int | float | str | None = "sqrt",
        max_depth: int | None = None,
        min_per_class: int = 100,
        max_samples: int = 50_000,
        oob: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_per_class = min_per_class
        self.max_samples = max_samples
        self.oob = oob
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to features (n, f) and labels (n,).

        With `groups` (n,), each tree also leaves out a fifth of the people, so that `oob_proba_`
        shows how the forest does on new people, not on more windows of the people it knows.
        """
        if self.n_estimators < 1:
            raise ValueError(f"n_estimators must be at least 1, got {self.n_estimators}.")
        if y is not None and (missing := pd.isna(np.asarray(y)).sum()):
            raise ValueError(f"{missing} labels are missing (NaN): fit on annotated windows only.")
        features, labels = validate_data(self, X, y, dtype=np.float32, order="C")
        check_consistent_length(labels, groups)
        codes, self.classes_ = pd.factorize(labels, sort=True)
        check_classification_targets(self.classes_)
        person = np.zeros_like(codes) if groups is None else pd.factorize(np.asarray(groups))[0]
        sizes = np.bincount(codes)
        quota = min(max(sizes.min(), self.min_per_class), max(1, self.max_samples // len(sizes)))
        draws = np.minimum(sizes, quota)
        class_rows = [np.flatnonzero(codes == code) for code in range(len(sizes))]

        random = check_random_state(self.random_state)
        seeds = random.randint(2**31 - 1, size=self.n_estimators)
        absent = _absent_people(person.max() + 1, self.n_estimators, random)

        def grow(seed: int, left_out: np.ndarray) -> tuple[DecisionTreeClassifier, np.ndarray]:
            rng = np.random.default_rng(seed)
            barred = left_out[person]
            pools = [rows[~barred[rows]] for rows in class_rows]
            drawn = [rng.choice(pool, count) for pool, count in zip(pools, draws) if len(pool)]
            # A row drawn twice is the same as one row of weight two, which is less to sort.
            rows, repeats = np.unique(np.concatenate(drawn), return_counts=True)
            weights = repeats * (quota / draws)[codes[rows]]
            tree = DecisionTreeClassifier(
                max_features=self.max_features, max_depth=self.max_depth, random_state=seed
            )
            tree.fit(np.asfortranarray(features[rows]), codes[rows], weights, check_input=False)
            if left_out.any():
                return tree, barred
            undrawn = np.ones(len(codes), dtype=bool)
            undrawn[rows] = False
            return tree, undrawn

        grown = Parallel(self.n_jobs, require="sharedmem")(map(delayed(grow), seeds, absent))
        self.estimators_ = [tree for tree, _ in grown]
        if self.oob:
            self.oob_proba_ = self._vote(features, [unseen for _, unseen in grown])
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Features (n, f) -> the trees' mean vote (n, k)."""
        check_is_fitted(self)
        return self._vote(validate_data(self, X, dtype=np.float32, order="C", reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Features (n, f) -> labels (n,)."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        total = np.sum([tree.feature_importances_ for tree in self.estimators_], axis=0)
        return total / (total.sum() or 1)

    def _vote(self, X: np.ndarray, may_vote: Sequence[np.ndarray] | None = None) -> np.ndarray:
        """The mean vote (n, k), where tree i votes only on the rows in the mask `may_vote[i]`."""
        votes = np.zeros((len(X), len(self.classes_)))
        leaves = [self._leaf_votes(tree) for tree in self.estimators_]

        def vote_on(rows: np.ndarray) -> None:
            batch, tally = X[rows], votes[rows]
            for i, tree in enumerate(self.estimators_):
                asked = slice(None) if may_vote is None else np.flatnonzero(may_vote[i][rows])
                tally[asked] += leaves[i].take(tree.tree_.apply(batch[asked]), axis=0)
            votes[rows] = tally

        # Rows that share a leaf in one tree take like paths in the others, so in this order the
        # processor guesses most branches right, which nearly halves the time.
        order = np.argsort(self.estimators_[0].tree_.apply(X))
        batches = np.array_split(order, -(-len(X) // _VOTING_ROWS))
        Parallel(self.n_jobs, require="sharedmem")(map(delayed(vote_on), batches))
        total = votes.sum(axis=1, keepdims=True)
        return votes / np.where(total > 0, total, np.nan)

    def _leaf_votes(self, tree: DecisionTreeClassifier) -> np.ndarray:
        """(nodes, k) class shares, with zeros for a class that only absent people did."""
        shares = tree.tree_.value[:, 0]
        if len(tree.classes_) == len(self.classes_):
            return shares
        return shares @ np.eye(len(self.classes_))[tree.classes_]


def _absent_people(people: int, trees: int, random: np.random.RandomState) -> np.ndarray:
    """(trees, people) mask of whom each tree leaves out: everyone equally often, if several."""
    if people == 1:
        return np.zeros((trees, 1), dtype=bool)
    folds = min(_PEOPLE_FOLDS, people)
    deals = [random.permutation(people) % folds for _ in range(0, trees, folds)]
    return np.array([deals[tree // folds] == tree % folds for tree in range(trees)])
