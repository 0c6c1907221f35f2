"""A fitted forest as plain arrays, which mean the same under any release of scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wristlab.study.contrasts import with_contrasts
from wristlab.study.forest import BalancedForest

_LEAF = -1
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class PlainForest:
    """The nodes of all the trees, end to end. A child always comes after its parent."""

    roots: np.ndarray  # (trees,)
    children: np.ndarray  # (nodes, 2): where to go if at most the threshold, or above; -1 at a leaf
    feature: np.ndarray  # (nodes,)
    threshold: np.ndarray  # (nodes,)
    votes: np.ndarray  # (leaves, k), in the order of the nodes
    directions: np.ndarray  # (f, m): a `feature` from f on is a column of X @ directions

    @classmethod
    def of(cls, forest: BalancedForest) -> Self:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        children = np.where(children == _LEAF, _LEAF, children + np.repeat(roots, sizes)[:, None])
        votes = [forest.leaf_votes(e)[e.tree_.children_left == _LEAF] for e in forest.estimators_]
        teams, width, contrasts = forest.directions_.shape
        feature = [
            tree.feature.clip(min=0) + (tree.feature >= width) * (number % teams * contrasts)
            for number, tree in enumerate(trees)
        ]
        return cls(
            roots=roots.astype(np.int32),
            children=children.astype(np.int32),
            feature=np.concatenate(feature).astype(np.int32),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            votes=np.vstack(votes),
            directions=np.hstack(list(forest.directions_)),
        )

    def check(self, features: int, classes: int) -> None:
        """Raise ValueError unless every walk from a root stays within the arrays and ends."""
        nodes = self.threshold.size
        kinds = [array.dtype.kind for array in vars(self).values()]
        shapes = (self.roots.ndim, self.children.shape, self.feature.shape, self.threshold.shape)
        if kinds != list("iiifff") or shapes != (1, (nodes, 2), (nodes,), (nodes,)):
            raise ValueError("the trees' arrays have the wrong types or shapes")
        if self.directions.shape[:-1] != (features,) or not np.isfinite(self.directions).all():
            raise ValueError("the contrasts do not fit the features")
        columns = sum(self.directions.shape)
        leaf = self.children[:, 0] == _LEAF
        onward = (self.children > np.arange(nodes)[:, None]) & (self.children < nodes)
        rules = {
            "there is no tree": self.roots.size > 0,
            "a root is not a node": (self.roots >= 0) & (self.roots < nodes),
            "a branch leads backwards or nowhere": onward[~leaf],
            "a node asks for an unknown feature": (self.feature >= 0) & (self.feature < columns),
            "a threshold is not a number": np.isfinite(self.threshold),
            "the leaves do not hold probabilities": self.votes.shape == (leaf.sum(), classes)
            and (self.votes >= 0).all()
            and np.allclose(self.votes.sum(axis=1), 1),
        }
        for fault, holds in rules.items():
            if not np.all(holds):
                raise ValueError(fault)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Features (n, f) -> the trees' mean vote (n, k), as the fitted forest gives it."""
        leaf = self.children[:, 0] == _LEAF
        row_of_votes, trees = np.cumsum(leaf) - 1, len(self.roots)
        proba = np.empty((len(X), self.votes.shape[1]))
        for start in range(0, len(X), _ROWS_AT_ONCE):
            # scikit-learn compares float32 features with float64 thresholds.
            rows = np.asarray(X[start : start + _ROWS_AT_ONCE], np.float32)
            rows = with_contrasts(rows, self.directions)
            at = np.tile(self.roots, len(rows))  # one walker for each row and tree
            walking = np.flatnonzero(~leaf[at])
            while len(walking):
                node = at[walking]
                above = rows[walking // trees, self.feature[node]] > self.threshold[node]
                at[walking] = node = self.children[node, above.view(np.uint8)]
                walking = walking[~leaf[node]]
            votes = self.votes[row_of_votes[at]].reshape(len(rows), trees, -1)
            proba[start : start + len(rows)] = votes.mean(axis=1)
        return proba
