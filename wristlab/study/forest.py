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
from threadpoolctl import threadpool_limits

from wristlab.study.contrasts import fit_contrasts, with_contrasts

_TEAMS = 5
_VOTING_ROWS = 16_384  # a batch's rows and votes stay in cache while every tree visits them


class BalancedForest(ClassifierMixin, BaseEstimator):
    """Each tree learns from an equal number of rows of every class, drawn with replacement.

    That number is the size of the rarest class, as in imbalanced-learn's
    `BalancedRandomForestClassifier`, but within two bounds. A tree draws at most `max_samples`
    rows in all, which limits time and memory. And a class of a few windows does not starve the
    others: they still give `min_per_class` rows, and its own are weighted up to match.

    With `contrasts`, trees may also split on linear discriminants between pairs of classes.

    Attributes after `fit`:
        classes_: (k,) sorted labels, the columns of all probabilities.
        estimators_: the trees. Their classes are positions in `classes_`.
        oob_proba_: (n, k) mean vote on each training row of the trees that did not draw it, or
            NaN where every tree did. If `fit` was given `groups`, of the trees that saw nothing
            of that row's person. Not computed if `oob` is false.
        feature_importances_: (f,) mean decrease in impurity from splits on each, summing to 1.
        directions_: (teams, f, m). Tree i is in team i % teams, and sees X followed by the m
            columns of X @ directions_[team]. Without `contrasts`, m is 0.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: int | float | str | None = "sqrt",
        max_depth: int | None = None,
        min_per_class: int = 100,
        max_samples: int = 50_000,
        contrasts: bool = False,
        oob: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_per_class = min_per_class
        self.max_samples = max_samples
        self.contrasts = contrasts
        self.oob = oob
        self.random_state = random_state
        self.n_jobs = n_jobs

    @threadpool_limits.wrap(limits=1)  # the trees have the cores, so BLAS must not compete for them
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to features (n, f) and labels (n,).

        With `groups` (n,), the trees form five teams, and each team leaves out a fifth of the
        people. `oob_proba_` then shows how the forest does on new people, not on more windows of
        the people it knows.
        """
        if self.n_estimators < 1:
            raise ValueError(f"n_estimators must be at least 1, got {self.n_estimators}.")
        if y is not None and (missing := pd.isna(np.asarray(y)).sum()):
            raise ValueError(f"{missing} labels are missing (NaN): fit on annotated windows only.")
        features, labels = validate_data(self, X, y, dtype=np.float32, order="C")
        check_consistent_length(labels, groups)
        codes, self.classes_ = pd.factorize(labels, sort=True)
        check_classification_targets(self.classes_)
        sizes = np.bincount(codes)
        quota = min(max(sizes.min(), self.min_per_class), max(1, self.max_samples // len(sizes)))
        draws = np.minimum(sizes, quota)

        random = check_random_state(self.random_state)
        left_out = _leave_out(groups, len(codes), random)
        teams = len(left_out)
        pools = [
            [np.flatnonzero(~out & (codes == c)) for c in range(len(sizes))] for out in left_out
        ]
        if not self.contrasts:
            self.directions_ = np.zeros((teams, features.shape[1], 0))
        elif teams == 1 and self.oob:
            raise ValueError("Contrasts learn from every row, so out-of-bag votes need `groups`.")
        else:
            self.directions_ = np.array([fit_contrasts(features, rows) for rows in pools])

        def grow(number: int, seed: int) -> tuple[DecisionTreeClassifier, np.ndarray]:
            rng, team = np.random.default_rng(seed), number % teams
            drawn = [rng.choice(pool, n) for pool, n in zip(pools[team], draws) if len(pool)]
            # A row drawn twice is the same as one row of weight two, which is less to sort.
            rows, repeats = np.unique(np.concatenate(drawn), return_counts=True)
            weights = repeats * (quota / draws)[codes[rows]]
            columns = np.asfortranarray(with_contrasts(features[rows], self.directions_[team]))
            tree = DecisionTreeClassifier(
                max_features=self.max_features, max_depth=self.max_depth, random_state=seed
            )
            tree.fit(columns, codes[rows], weights, check_input=False)
            if teams > 1:
                return tree, left_out[team]
            return tree, np.bincount(rows, minlength=len(codes)) == 0

        seeds = random.randint(2**31 - 1, size=self.n_estimators)
        jobs = (delayed(grow)(number, seed) for number, seed in enumerate(seeds))
        grown = Parallel(self.n_jobs, require="sharedmem")(jobs)
        self.estimators_ = [tree for tree, _ in grown]
        if self.oob:
            self.oob_proba_ = self._vote(features, [unseen for _, unseen in grown])
        return self

    @threadpool_limits.wrap(limits=1)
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
        total = np.sum([t.feature_importances_[: self.n_features_in_] for t in self.estimators_], 0)
        return total / (total.sum() or 1)

    def leaf_votes(self, tree: DecisionTreeClassifier) -> np.ndarray:
        """(nodes, k) class shares, with zeros for a class that only people it left out did."""
        shares = tree.tree_.value[:, 0]
        if len(tree.classes_) == len(self.classes_):
            return shares
        return shares @ np.eye(len(self.classes_))[tree.classes_]

    def _vote(self, X: np.ndarray, may_vote: Sequence[np.ndarray] | None = None) -> np.ndarray:
        """The mean vote (n, k), where tree i votes only on the rows in the mask `may_vote[i]`."""
        votes = np.zeros((len(X), len(self.classes_)))
        trees = [estimator.tree_ for estimator in self.estimators_]
        leaves = [self.leaf_votes(estimator) for estimator in self.estimators_]

        def vote_on(rows: np.ndarray) -> None:
            features, tally = X[rows], votes[rows]
            for team, directions in enumerate(self.directions_):
                batch = with_contrasts(features, directions)
                for i in range(team, len(trees), len(self.directions_)):
                    asked = slice(None) if may_vote is None else np.flatnonzero(may_vote[i][rows])
                    tally[asked] += leaves[i].take(trees[i].apply(batch[asked]), axis=0)
            votes[rows] = tally

        # Rows that share a leaf in one tree take like paths in the others, so in that order the
        # processor guesses most branches right and finds most nodes in its cache.
        count = -(-len(X) // _VOTING_ROWS)
        first = [
            trees[0].apply(with_contrasts(part, self.directions_[0]))
            for part in np.array_split(X, count)
        ]
        batches = np.array_split(np.argsort(np.concatenate(first)), count)
        Parallel(self.n_jobs, require="sharedmem")(map(delayed(vote_on), batches))
        total = votes.sum(axis=1, keepdims=True)
        return votes / np.where(total > 0, total, np.nan)


def _leave_out(groups: ArrayLike | None, rows: int, random: np.random.RandomState) -> np.ndarray:
    """(teams, rows) mask of what each team leaves out. With one person, one team sees all."""
    person, people = pd.factorize(np.zeros(rows) if groups is None else np.asarray(groups))
    teams = min(_TEAMS, len(people))
    if teams < 2:
        return np.zeros((1, rows), dtype=bool)
    return random.permutation(len(people))[person] % teams == np.arange(teams)[:, None]
