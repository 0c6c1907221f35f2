"""From windows of acceleration to rows of features."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from wristdata.features.basic import BASIC_NAMES, basic_block
from wristdata.features.rich import RATE, SEGMENT_SECONDS, rich_block

__all__ = ["BASIC_NAMES", "FEATURES_VERSION", "basic_features", "extract_features", "feature_names"]

# Part of cache keys and saved models: raise it whenever a feature's value or position changes.
FEATURES_VERSION = 2

# A block is large enough to hide NumPy's cost for each call, and small enough to stay in cache.
_BASIC_BLOCK_SAMPLES = 200_000
_RICH_BLOCK_SECONDS = 4000


def feature_names(kind: str = "basic") -> list[str]:
    """The names of the columns that `extract_features` returns."""
    if kind == "basic":
        return list(BASIC_NAMES)
    if kind == "rich":
        return list(rich_block(np.zeros((1, SEGMENT_SECONDS * RATE, 3)), RATE))
    raise ValueError(f"Unknown feature set {kind!r}: choose basic or rich.")


def basic_features(X: ArrayLike) -> np.ndarray:
    """Windows (n, samples, 3) in g -> (n, 8) float32, in the order of BASIC_NAMES."""
    windows = _as_windows(X)
    return _in_blocks(basic_block, windows, len(BASIC_NAMES), _BASIC_BLOCK_SAMPLES)


def extract_features(X: ArrayLike, sample_rate: float, kind: str = "basic") -> np.ndarray:
    """Windows (n, samples, 3) in g -> (n, features) float32, in the order of `feature_names`."""
    if kind == "basic":
        return basic_features(X)
    width = len(feature_names(kind))
    windows = _as_windows(X)
    if not sample_rate >= 0.98 * RATE:  # a clock may run a little slow
        raise ValueError(
            f"The rich features describe movement up to {RATE / 2:g} Hz, so they need a recording "
            f"at {RATE} Hz or more. This one is at {sample_rate:g} Hz: use the basic features."
        )
    seconds = windows.shape[1] / sample_rate
    if round(seconds * RATE) < SEGMENT_SECONDS * RATE:
        raise ValueError(
            f"The rich features need windows of {SEGMENT_SECONDS} s or more, not {seconds:g} s."
        )

    def compute(block: np.ndarray) -> np.ndarray:
        return np.transpose([*rich_block(block, sample_rate).values()])

    return _in_blocks(compute, windows, width, round(_RICH_BLOCK_SECONDS * sample_rate))


def _as_windows(X: ArrayLike) -> np.ndarray:
    windows = np.asarray(X)
    if windows.ndim != 3 or windows.shape[2] != 3:
        raise ValueError(f"Expected windows of shape (n, samples, 3), got {windows.shape}.")
    return windows


def _in_blocks(
    compute: Callable[[np.ndarray], np.ndarray], windows: np.ndarray, width: int, samples: int
) -> np.ndarray:
    """Apply `compute` to a few windows at a time, so a memory map is never loaded whole."""
    features = np.empty((len(windows), width), dtype=np.float32)
    step = max(1, samples // max(1, windows.shape[1]))
    for start in range(0, len(windows), step):
        features[start : start + step] = compute(windows[start : start + step])
    return features
