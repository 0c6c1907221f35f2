"""Drivers and a measure for the chapter on features."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

VARIES, NOTICES_ORDER = "varies between windows", "notices the order"
SURVIVES_TURNING, COPES_WITH_STILLNESS = "survives turning", "copes with stillness"
_WINDOW_SECONDS = 30


def _first_value_and_block_size(block: np.ndarray) -> np.ndarray:
    return np.column_stack([block[:, 0, 0], np.full(len(block), len(block))])


def extract_from_blocks(answer: Callable, X: np.ndarray, block_size: int) -> Any:
    """Call `answer` with an extractor whose rows show which block each window came in."""
    from joblib import parallel_config

    # Starting worker processes would take longer than a check may.
    with parallel_config(backend="threading"):
        return answer(X, _first_value_and_block_size, block_size)


def _rotation(rng: np.random.Generator) -> np.ndarray:
    axes = np.linalg.qr(rng.normal(size=(3, 3))).Q
    return axes * np.linalg.det(axes)


def _assorted_windows(rng: np.random.Generator, sample_rate: int) -> list[np.ndarray]:
    """From near rest to running, steady and in bursts, so that any threshold is met somewhere."""
    seconds = np.arange(_WINDOW_SECONDS * sample_rate)[:, None] / sample_rate
    windows = []
    for size in (0.01, 0.1, 0.4, 1.5):
        for in_bursts in (False, True):
            hertz = rng.uniform(0.7, 1.4) * np.array([1, 2, 2])
            motion = np.sin(2 * np.pi * (hertz * seconds + rng.random(3))) * [0.7, 0.3, 1]
            motion += rng.normal(0, 0.15, motion.shape)
            tilt = np.zeros_like(seconds)
            if in_bursts:
                moving = seconds % rng.uniform(11, 16) < rng.uniform(2, 5)
                motion *= moving
                tilt += moving.cumsum()[:, None] * rng.uniform(0.1, 0.3) / sample_rate
            gravity = np.hstack([np.sin(tilt), np.zeros_like(tilt), np.cos(tilt)])
            noise = rng.normal(0, 0.003, motion.shape)
            windows.append((gravity + size * motion + noise) @ _rotation(rng))
    return windows


def try_feature(answer: Callable, sample_rate: int, seed: int) -> dict[str, Any]:
    """A feature's values on made-up windows: as they are, turned, shuffled, and perfectly still."""
    rng = np.random.default_rng(seed)
    windows = _assorted_windows(rng, sample_rate)
    values: dict[str, Any] = {
        "plain": [answer(window.copy(), sample_rate) for window in windows],
        "turned": [answer(window @ _rotation(rng), sample_rate) for window in windows],
        "shuffled": [answer(rng.permutation(window), sample_rate) for window in windows],
    }
    try:
        values["still"] = [answer(np.tile([0.0, 0.0, 1.0], (len(windows[0]), 1)), sample_rate)]
    except Exception:  # costs only the mark for stillness
        values["still"] = [None]
    return values


def _numbers(values: list) -> np.ndarray:
    """NaN for whatever is not one finite number."""
    singles = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in values]
    array = np.array([v if isinstance(v, numbers.Real) else np.nan for v in singles], dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def feature_properties(values: dict[str, list], *arguments: Any) -> dict[str, bool]:
    """Which of the required properties the values from `try_feature` show."""
    plain, turned, shuffled, still = (
        _numbers(values[name]) for name in ("plain", "turned", "shuffled", "still")
    )
    varies = bool(np.ptp(plain) > 1e-9 * np.abs(plain).max())
    rounding = 1e-3 * np.ptp(plain)  # in the feature's own units, whatever they are
    return {
        "gives one finite number": bool(np.isfinite(plain).all()),
        VARIES: varies,
        NOTICES_ORDER: varies and not (np.abs(shuffled - plain) <= rounding).all(),
        SURVIVES_TURNING: varies and bool((np.abs(turned - plain) <= rounding).all()),
        COPES_WITH_STILLNESS: bool(np.isfinite(still).all()),
    }
