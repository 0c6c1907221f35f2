"""The eight basic features: mean and standard deviation of x, y, z and the magnitude."""

import numpy as np

CHANNELS = ("x", "y", "z", "magnitude")
BASIC_NAMES = [f"{channel}_{statistic}" for statistic in ("mean", "std") for channel in CHANNELS]


def with_magnitude(windows: np.ndarray) -> np.ndarray:
    """(n, samples, 3) -> (4, n, samples) float32: x, y, z and magnitude, with time contiguous."""
    signals = np.empty((4, *windows.shape[:2]), dtype=np.float32)
    signals[:3] = windows.transpose(2, 0, 1)
    np.einsum("anm,anm->nm", signals[:3], signals[:3], out=signals[3])
    np.sqrt(signals[3], out=signals[3])
    return signals


def basic_block(windows: np.ndarray) -> np.ndarray:
    """(n, samples, 3) -> (n, 8), in the order of BASIC_NAMES."""
    signals = with_magnitude(windows)
    mean = signals.mean(axis=-1)
    # Centring first keeps a sleeper's millig of spread from drowning in 1 g of gravity.
    signals -= mean[..., None]
    std = np.sqrt(np.vecdot(signals, signals) / windows.shape[1])
    return np.concatenate([mean, std]).T
