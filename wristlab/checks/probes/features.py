"""Drivers and a measure for the chapter on features."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

VARIES, NOTICES_ORDER = "varies between windows", "notices the order"
SURVIVES_TURNING, COPES_WITH_STILLNESS = "survives turning", "copes with stillness"
_WINDOW_SECONDS = 30
# Size in g, hertz, and whether in bursts: from rest to running, so that a feature with a threshold
# or a band of frequencies finds something on each side of it.
_MOVEMENTS = [
    (0.002, 0.25, False),
    (0.05, 7.0, False),
    (0.1, 0.6, True),
    (0.2, 4.5, False),
    (0.3, 1.2, False),
    (0.4, 1.8, False),
    (0.8, 2.0, True),
    (1.5, 2.8, False),
    (3.0, 3.4, True),
]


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


def _made_up_window(
    rng: np.random.Generator, sample_rate: int, size: float, hertz: float, in_bursts: bool
) -> np.ndarray:
    seconds = np.arange(_WINDOW_SECONDS * sample_rate)[:, None] / sample_rate
    cycles = rng.uniform(0.95, 1.05) * hertz * np.array([0.5, 1, 1]) * seconds + rng.random(3)
    motion = np.sin(2 * np.pi * cycles) * [0.7, 0.3, 1] + rng.normal(0, 0.15, cycles.shape)
    tilt = np.zeros_like(seconds)
    if in_bursts:
        moving = seconds % rng.uniform(11, 16) < rng.uniform(2, 5)
        motion *= moving
        tilt += moving.cumsum()[:, None] * rng.uniform(0.1, 0.3) / sample_rate
    gravity = np.hstack([np.sin(tilt), np.zeros_like(tilt), np.cos(tilt)])
    return (gravity + size * motion + rng.normal(0, 0.003, motion.shape)) @ _rotation(rng)


def try_feature(answer: Callable, sample_rate: int, seed: int) -> dict[str, Any]:
    """A feature's values on made-up windows: as they are, turned, shuffled, and perfectly still."""
    rng = np.random.default_rng(seed)
    windows = [_made_up_window(rng, sample_rate, *movement) for movement in _MOVEMENTS]

    def feature(window: np.ndarray) -> np.ndarray:
        return np.ravel(answer(window, sample_rate))[:2]  # enough to show that it is not one number

    values = {
        "plain": [feature(window.copy()) for window in windows],
        "turned": [feature(window @ _rotation(rng)) for window in windows],
        "shuffled": [feature(rng.permutation(window)) for window in windows],
    }
    try:
        values["still"] = [feature(np.tile([0.0, 0.0, 1.0], (len(windows[0]), 1)))]
    except Exception:  # costs only the mark for stillness
        values["still"] = [np.array([np.nan])]
    return values


def _numbers(values: list[list]) -> np.ndarray:
    """NaN for whatever is not one finite number."""
    singles = [v[0] if len(v) == 1 and isinstance(v[0], numbers.Real) else np.nan for v in values]
    return np.nan_to_num(np.array(singles, dtype=float), nan=np.nan, posinf=np.nan, neginf=np.nan)


def feature_properties(values: dict[str, list], *arguments: Any) -> dict[str, bool]:
    """Which of the required properties the values from `try_feature` show."""
    plain, turned, shuffled, still = (
        _numbers(values[name]) for name in ("plain", "turned", "shuffled", "still")
    )
    seen = np.append(plain, shuffled[np.isfinite(shuffled)])
    varies = bool(np.ptp(seen) > 1e-9 * np.abs(seen).max())
    # Room for float32, in the feature's own units, whatever they are.
    rounding = 1e-4 * np.ptp(seen)
    return {
        "gives one finite number": bool(np.isfinite(plain).all()),
        VARIES: varies,
        NOTICES_ORDER: varies and not (np.abs(shuffled - plain) <= rounding).all(),
        SURVIVES_TURNING: varies and bool((np.abs(turned - plain) <= rounding).all()),
        COPES_WITH_STILLNESS: bool(np.isfinite(still).all()),
    }
