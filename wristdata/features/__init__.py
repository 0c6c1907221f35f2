"""From windows of acceleration to rows of features."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from wristdata.features.basic import BASIC_NAMES, basic_block

__all__ = ["BASIC_NAMES", "FEATURES_VERSION", "basic_features", "extract_features", "feature_names"]

# Part of cache keys and saved models: raise it whenever a feature's value or position changes.
FEATURES_VERSION = 1

_NAMES = {"basic": BASIC_NAMES}
_BLOCK_SAMPLES = 60_000  # a block's working arrays stay in the processor's cache


def feature_names(kind: str = "basic") -> list[str]:
    """The names of the columns that `extract_features` returns."""
    if kind not in _NAMES:
        raise ValueError(f"Unknown feature set {kind!r}: choose from {', '.join(_NAMES)}.")
    return list(_NAMES[kind])


def basic_features(X: ArrayLike) -> np.ndarray:
    """Windows (n, samples, 3) in g -> (n, 8) float32, in the order of BASIC_NAMES."""
    return _in_blocks(basic_block, X, len(BASIC_NAMES))


def extract_features(X: ArrayLike, sample_rate: float, kind: str = "basic") -> np.ndarray:
    """Windows (n, samples, 3) in g -> (n, features) float32, in the order of `feature_names`."""
    feature_names(kind)
    return basic_features(X)


def _in_blocks(compute: Callable[[np.ndarray], np.ndarray], X: ArrayLike, width: int) -> np.ndarray:
    """Apply `compute` to a few windows at a time, so a memory-mapped X is never loaded whole."""
    windows = np.asarray(X)
    if windows.ndim != 3 or windows.shape[2] != 3:
        raise ValueError(f"Expected windows of shape (n, samples, 3), got {windows.shape}.")
    features = np.empty((len(windows), width), dtype=np.float32)
    step = max(1, _BLOCK_SAMPLES // max(1, windows.shape[1]))
    for start in range(0, len(windows), step):
        features[start : start + step] = compute(windows[start : start + step])
    return features
